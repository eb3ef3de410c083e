#include "kernel/packages/package.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/fd.h"
#include "base/hash.h"
#include "base/text.h"
#include "kernel/packages/xz_reader.h"

namespace tracegate {
namespace {

using Reader = std::unique_ptr<archive, decltype(&archive_read_free)>;

constexpr std::string_view rpm_magic = "\xed\xab\xee\xdb";
constexpr std::size_t largest_file = std::size_t{512} << 20;

Reader make_reader(int (*support_format)(archive*)) {
  Reader reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_all(reader.get());
  support_format(reader.get());
  return reader;
}

[[noreturn]] void throw_damaged(archive* reader) {
  const char* const cause = archive_error_string(reader);
  throw Error(fmt::format("it is damaged or cut short ({})", cause == nullptr ? "no detail" : cause));
}

// Moves on to the next regular file that is not empty. Null at the end.
archive_entry* next_file(archive* reader) {
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status < ARCHIVE_WARN) throw_damaged(reader);
    // In an rpm, a link has the size of its target's name.
    if (archive_entry_filetype(entry) == AE_IFLNK) continue;
    if (archive_entry_pathname(entry) != nullptr && archive_entry_size(entry) > 0) return entry;
  }
}

std::string read_entry(archive* reader) {
  std::string contents;
  std::array<char, 65536> buffer;
  while (const la_ssize_t size = archive_read_data(reader, buffer.data(), buffer.size())) {
    if (size < 0) throw_damaged(reader);
    contents.append(buffer.data(), size);
    if (contents.size() > largest_file) throw Error("it holds a file of more than 512 MiB");
  }
  return contents;
}

la_ssize_t read_from_outer(archive* /*inner*/, void* outer, const void** data) {
  std::size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(static_cast<archive*>(outer), data, &size, &offset);
  return status == ARCHIVE_EOF ? 0 : status < ARCHIVE_WARN ? -1 : static_cast<la_ssize_t>(size);
}

la_ssize_t read_from_xz(archive* inner, void* xz, const void** data) {
  try {
    const std::string_view part = static_cast<XzReader*>(xz)->read();
    *data = part.data();
    return std::ssize(part);
  } catch (const Error& error) {
    archive_set_error(inner, EIO, "%s", error.what());
    return -1;
  }
}

la_ssize_t append_to_string(archive* /*writer*/, void* text, const void* data, std::size_t size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

// What the names of one kernel's packages have in common; empty for any other file.
std::string family_name(const std::string& name) {
  if (name.ends_with(".deb")) {
    for (const std::string_view part :
         {"linux-image-unsigned-", "linux-image-", "linux-binary-unsigned-", "linux-binary-", "linux-base-",
          "linux-modules-extra-", "linux-modules-"}) {
      if (name.starts_with(part)) return replace_all(name.substr(part.size()), "-unsigned_", "_");
    }
    return "";
  }
  // NAME-VERSION-RELEASE.ARCH.rpm
  Strings parts = split(name, "-");
  if (!name.ends_with(".rpm") || parts.size() < 3) return "";
  while (parts.size() > 3 && is_one_of(parts.end()[-3], {"core", "modules", "extra", "internal", "optional"}))
    parts.erase(parts.end() - 3);
  return join(parts, "-");
}

}  // namespace

struct PackageReader::Archives {
  Reader outer = make_reader(archive_read_support_format_ar);
  std::optional<XzReader> xz;
  Reader files = make_reader(archive_read_support_format_tar);
  std::uint64_t start = 0;    // the position of the first file to give
  std::uint64_t skipped = 0;  // bytes of the tar that `files` never sees
};

PackageReader::PackageReader(const fs::path& package, std::uint64_t position, unsigned threads)
    : archives_(std::make_unique<Archives>()) {
  archives_->start = position;
  archive* const outer = archives_->outer.get();
  archive* const files = archives_->files.get();
  if (const std::string start = read_some(Fd::open(package, O_RDONLY).get(), package.native());
      start.starts_with(rpm_magic)) {
    // The byte after the magic is 3 in the older format, whose payload is a standard cpio archive.
    if (start.substr(rpm_magic.size()).starts_with('\4'))
      throw Error("it has rpm's format 6; convert it with rpm2archive, and give the tar archive");
    // To libarchive an rpm's headers are a filter, around a cpio archive.
    archive_read_support_format_cpio(files);
    if (archive_read_open_filename(files, package.c_str(), 65536) != ARCHIVE_OK) throw_damaged(files);
    return;
  }
  if (archive_read_open_filename(outer, package.c_str(), 65536) != ARCHIVE_OK) throw_damaged(outer);
  archive_entry* member = nullptr;
  std::string_view name;
  while (!name.starts_with("data.tar")) {
    member = next_file(outer);
    if (member == nullptr) throw Error("it has no data.tar");
    name = archive_entry_pathname(member);
  }
  int status = ARCHIVE_OK;
  if (name == "data.tar.xz") {
    // libarchive would decode all that comes before the position, on one thread.
    const XzReader::Extent extent{static_cast<std::uint64_t>(archive_filter_bytes(outer, 0)),
                                  static_cast<std::uint64_t>(archive_entry_size(member))};
    archives_->skipped = position;
    status = archive_read_open(files, &archives_->xz.emplace(package, extent, position, threads), nullptr,
                               read_from_xz, nullptr);
  } else {
    status = archive_read_open(files, outer, nullptr, read_from_outer, nullptr);
  }
  if (status != ARCHIVE_OK) throw_damaged(files);
}

PackageReader::~PackageReader() = default;

std::optional<PackageReader::File> PackageReader::next() {
  archive* const files = archives_->files.get();
  while (archive_entry* const entry = next_file(files)) {
    const std::uint64_t position = archives_->skipped + archive_read_header_position(files);
    if (position >= archives_->start) return File{archive_entry_pathname(entry), position};
  }
  return std::nullopt;
}

std::string PackageReader::contents() {
  return read_entry(archives_->files.get());
}

void PackageReader::unpack(const fs::path& folder, const UnpackingChoice& choose) {
  unpack_members(archives_->files.get(), folder, choose);
}

std::string decompress(std::string data) {
  // xz, zstd, gzip, bzip2, and the legacy format of lz4, which the kernel uses.
  constexpr std::array marks{"\3757zXZ", "\x28\xb5\x2f\xfd", "\x1f\x8b", "BZh", "\x02\x21\x4c\x18"};
  if (std::ranges::none_of(marks, [&](const char* mark) { return data.starts_with(mark); })) return data;
  const Reader reader = make_reader(archive_read_support_format_raw);
  archive_read_support_format_empty(reader.get());
  if (archive_read_open_memory(reader.get(), data.data(), data.size()) != ARCHIVE_OK)
    throw_damaged(reader.get());
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader.get(), &entry);
  if (status == ARCHIVE_EOF) return "";
  if (status != ARCHIVE_OK) throw_damaged(reader.get());
  return read_entry(reader.get());
}

bool is_package(std::string_view start) {
  return start.starts_with("!<arch>\n") || start.starts_with(rpm_magic);
}

std::vector<fs::path> package_family(const fs::path& package) {
  std::vector<fs::path> family{package};
  const std::string name = family_name(package.filename());
  if (name.empty()) return family;
  for (const fs::path& file : list_folder(fs::absolute(package).parent_path())) {
    if (file.filename() != package.filename() && family_name(file.filename()) == name) family.push_back(file);
  }
  return family;
}

std::string hash_package_family(const std::vector<fs::path>& family) {
  std::string hashes;
  for (const fs::path& package : family) hashes += hash_file(package);
  return hash_text(hashes);
}

std::string read_packaged_kernel(const fs::path& package) {
  const auto refusal = [](const fs::path& file, std::string_view why) {
    return InputError(fmt::format("cannot take a kernel from {}: {}", file.native(), why));
  };
  for (const fs::path& member : package_family(package)) {
    try {
      PackageReader reader(member);
      while (const auto file = reader.next()) {
        const std::string name = file->path.filename();
        // Others of that name are signatures, and images with an initramfs of their own.
        if (name == "vmlinuz" ||
            (name.starts_with("vmlinuz-") && !name.ends_with(".efi") && !name.ends_with(".hmac")))
          return reader.contents();
      }
    } catch (const Error& error) {
      throw refusal(member, error.what());
    }
  }
  throw refusal(
      package,
      package.extension() == ".rpm"
          ? "it holds no vmlinuz; put the kernel-core package of that version beside it"
          : "it holds no vmlinuz; give a linux-image package that has a release in its name, and put the "
            "linux-binary package of that release beside it if there is one");
}

void unpack_package(const fs::path& package, const fs::path& folder, const fs::path& only) {
  try {
    // Stopping at that file spares decoding the gigabytes after it.
    PackageReader(package).unpack(folder, [&](const fs::path& member) {
      if (only.empty()) return Unpacking::take;
      return member == only ? Unpacking::take_and_stop : Unpacking::skip;
    });
    if (!fs::exists(folder / only)) throw Error("it has no " + only.string());
  } catch (const Error& error) {
    throw Error(fmt::format("cannot unpack {}: {}", package.filename().native(), error.what()));
  }
}

std::string make_initramfs(std::string_view init) {
  std::string image;
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  archive_write_set_format_cpio_newc(writer.get());
  archive_write_open(writer.get(), &image, nullptr, append_to_string, nullptr);
  const auto add = [&](const char* path, mode_t mode, dev_t device, std::string_view contents) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), path);
    archive_entry_set_mode(entry.get(), mode);
    archive_entry_set_nlink(entry.get(), 1);
    archive_entry_set_rdev(entry.get(), device);
    archive_entry_set_size(entry.get(), std::ssize(contents));
    if (archive_write_header(writer.get(), entry.get()) != ARCHIVE_OK ||
        archive_write_data(writer.get(), contents.data(), contents.size()) != std::ssize(contents)) {
      throw Error("cannot make the initramfs");
    }
  };
  add("dev", S_IFDIR | 0755, 0, "");
  add("dev/console", S_IFCHR | 0600, makedev(5, 1), "");
  add("init", S_IFREG | 0755, 0, init);
  archive_write_close(writer.get());
  return image;
}

}  // namespace tracegate
