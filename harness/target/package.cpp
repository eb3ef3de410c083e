#include "target/package.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <array>
#include <memory>

#include "base/error.h"

namespace tracegate {
namespace {

using Reader = std::unique_ptr<archive, decltype(&archive_read_free)>;

constexpr std::size_t largest_image = std::size_t{512} << 20;

Reader make_reader() {
  Reader reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_all(reader.get());
  archive_read_support_format_ar(reader.get());
  archive_read_support_format_tar(reader.get());
  return reader;
}

[[noreturn]] void throw_damaged(archive* reader) {
  const char* const cause = archive_error_string(reader);
  throw Error(fmt::format("it is damaged or cut short ({})", cause == nullptr ? "no detail" : cause));
}

// Moves on to the first regular file that `wanted` accepts.
template <typename Wanted>
bool seek(archive* reader, Wanted wanted) {
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF) return false;
    if (status < ARCHIVE_WARN) throw_damaged(reader);
    const char* const path = archive_entry_pathname(entry);
    if (path != nullptr && archive_entry_size(entry) > 0 && wanted(fs::path(path).filename().string()))
      return true;
  }
}

std::string read_entry(archive* reader) {
  std::string contents;
  std::array<char, 65536> buffer;
  while (const la_ssize_t size = archive_read_data(reader, buffer.data(), buffer.size())) {
    if (size < 0) throw_damaged(reader);
    contents.append(buffer.data(), size);
    if (contents.size() > largest_image) throw Error("its kernel is larger than 512 MiB");
  }
  return contents;
}

la_ssize_t read_from_outer(archive* /*inner*/, void* outer, const void** data) {
  std::size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(static_cast<archive*>(outer), data, &size, &offset);
  return status == ARCHIVE_EOF ? 0 : status < ARCHIVE_WARN ? -1 : static_cast<la_ssize_t>(size);
}

la_ssize_t append_to_string(archive* /*writer*/, void* text, const void* data, std::size_t size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

std::string read_packaged_kernel(const fs::path& package) {
  try {
    const Reader outer = make_reader();
    if (archive_read_open_filename(outer.get(), package.c_str(), 65536) != ARCHIVE_OK)
      throw_damaged(outer.get());
    if (!seek(outer.get(), [](const std::string& name) { return name.starts_with("data.tar"); })) {
      throw Error("it has no data.tar");
    }
    const Reader files = make_reader();
    if (archive_read_open(files.get(), outer.get(), nullptr, read_from_outer, nullptr) != ARCHIVE_OK) {
      throw_damaged(files.get());
    }
    if (!seek(files.get(), [](const std::string& name) { return name.starts_with("vmlinuz"); })) {
      throw Error("it holds no vmlinuz; give a linux-image package that has a release in its name");
    }
    return read_entry(files.get());
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot take a kernel from {}: {}", package.native(), error.what()));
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
