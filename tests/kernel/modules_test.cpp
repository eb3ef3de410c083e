#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <mutex>

#include "base/error.h"
#include "kernel/config.h"
#include "kernel/modules/module_store.h"
#include "support/kernels.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::SizeIs;
using testing::ThrowsMessage;

// `function` may be no longer than the name that it replaces.
std::string module_with(const std::string& function, const std::string& depends = "") {
  std::string contents = read_file(SUBJECT_OBJECT);
  const auto overwrite = [&](const std::string& old_text, std::string text) {
    text.resize(old_text.size(), '\0');
    contents.replace(contents.rfind(old_text), old_text.size(), text);
  };
  overwrite("subject_function", function);
  overwrite(std::string(32, '_'), depends);
  return contents + "~Module signature appended~\n";
}

// Just enough of a header to pass for a kernel.
std::string bzimage(const std::string& release) {
  std::string image(0x400, '\0');
  image.replace(0x202, 4, "HdrS");
  image[0x20f] = 1;
  return image.replace(0x300, release.size(), release);
}

Strings file_names(const std::vector<fs::path>& files) {
  Strings names;
  for (const fs::path& file : files) names.push_back(file.filename());
  return names;
}

class Modules : public testing::Test {
 protected:
  void SetUp() override {
    write_file_atomically(root / "boot/vmlinuz-9.9.9-test", bzimage("9.9.9-test"));
    write_file_atomically(tree / "kernel/base.ko", module_with("base_only"));
    write_file_atomically(tree / "kernel/dm-left.ko", module_with("shared_name", "base"));
    write_file_atomically(tree / "kernel/right.ko", module_with("shared_name", "base"));
    write_file_atomically(tree / "kernel" / std::string(120, 'd') / "top.ko",
                          module_with("top_only", "dm-left,right"));
    write_file_atomically(tree / "kernel/base.ko.cmd", "not a module");
  }

  void shell(const std::string& script) const {
    const Captured result = capture({.command = {"/bin/sh", "-ec", script}, .folder = folder.path()}, 60s);
    ASSERT_TRUE(result.status.success()) << result.errors;
  }

  fs::path package(const std::string& compress = "xz -0 --block-size=3000") const {
    shell("rm -f data.tar* k.deb; tar -C root --sort=name -cf data.tar .; " + compress +
          " data.tar; echo 2.0 >debian-binary; ar rc k.deb debian-binary data.tar*");
    return folder.path() / "k.deb";
  }

  ModuleStore store(const fs::path& modules) {
    return {{.release = "9.9.9-test", .modules = modules}, cache, [this](const std::string& message) {
              const std::lock_guard guard(mutex);
              messages.push_back(message);
            }};
  }

  KernelImage find(const std::string& spec) const {
    return find_kernel_image(parse_kernel_spec(spec), cache, [](const std::string&) {});
  }

  static void expect_all(const ModuleStore& modules) {
    EXPECT_THAT(modules.names(), ElementsAre("base", "dm_left", "right", "top"));
    EXPECT_TRUE(modules.has("dm-left") && modules.has("dm_left"));
    EXPECT_FALSE(modules.has("dm"));
    const std::vector<fs::path> order = modules.load_order({"dm-left", "top", "base"});
    ASSERT_THAT(file_names(order), ElementsAre("base.ko", "dm_left.ko", "right.ko", "top.ko"));
    EXPECT_TRUE(read_file(order[3]) == module_with("top_only", "dm-left,right"));
    EXPECT_THAT(modules.symbols_of("top"),
                IsSupersetOf({"top_only", "local_function", "__tracepoint_subject_event"}));
    EXPECT_THAT(modules.symbols_of("top"), Not(Contains("zeroed_data")));
    EXPECT_STREQ(modules.btf_of("right").c_str(), "some types");
    EXPECT_THAT(modules.modules_with("shared_name"), ElementsAre("dm_left", "right"));
    EXPECT_THAT(modules.modules_with("__tracepoint_subject_event"), SizeIs(4));
    EXPECT_THAT(modules.modules_with("shared"), IsEmpty());
    EXPECT_EQ(modules.problem(), "");
  }

  const TempFolder folder;
  const fs::path root = folder.path() / "root";
  const fs::path tree = root / "lib/modules/9.9.9-test";
  const Cache cache{folder.path() / "cache"};
  std::mutex mutex;
  Strings messages;
};

TEST_F(Modules, ComeFromAFolder) {
  expect_all(store(tree));
}

TEST_F(Modules, ComeFromPackagesOfEveryCompression) {
  for (const char* compress :
       {"xz -0 --block-size=3000", "xz -0 -T2 --block-size=3000", "xz -0", "gzip", "zstd -q --rm", "true"}) {
    SCOPED_TRACE(compress);
    expect_all(store(package(compress)));
  }
}

TEST_F(Modules, MayBeCompressedAndAreThenIndexedOnlyForSymbols) {
  shell("cd root/lib/modules/*/kernel; xz -0 base.ko */top.ko; gzip right.ko; zstd -q --rm dm-left.ko");
  const ModuleStore modules = store(package());
  EXPECT_THAT(modules.load_order({"top"}), SizeIs(4));
  EXPECT_THAT(messages, ElementsAre(Not(HasSubstr("symbols"))));
  expect_all(modules);
  expect_all(store(tree));
}

TEST_F(Modules, AreIndexedOnceAndUnpackedOnlyWhenWanted) {
  const fs::path deb = package();
  EXPECT_THAT(store(deb).modules_with("top_only"), ElementsAre("top"));
  const fs::path file = store(deb).load_order({"base"}).at(0);
  EXPECT_THAT(messages, SizeIs(1));
  EXPECT_THAT(file_names(list_folder(file.parent_path())), ElementsAre("base.ko", "places", "symbols"));

  write_file_atomically(file.parent_path() / "symbols", "damaged");
  expect_all(store(deb));
}

TEST_F(Modules, ServeSeveralAtOnce) {
  const fs::path deb = package();
  const ModuleStore shared = store(deb);
  std::vector<std::future<void>> users;
  for (int i = 0; i < 3; ++i) {
    users.push_back(std::async(std::launch::async, [&] { expect_all(shared); }));
    users.push_back(std::async(std::launch::async, [&] { expect_all(store(deb)); }));
  }
  for (std::future<void>& user : users) user.get();
  EXPECT_THAT(messages, SizeIs(1));
}

TEST_F(Modules, FollowARebuiltTreeAndPreferUpdates) {
  const fs::path before = store(tree).load_order({"base"}).at(0);
  write_file_atomically(tree / "updates/dkms/base.ko", module_with("rebuilt"));
  EXPECT_THAT(store(tree).modules_with("rebuilt"), ElementsAre("base"));
  EXPECT_THAT(store(tree).symbols_of("base"), Contains("rebuilt"));
  EXPECT_FALSE(fs::exists(before));
}

TEST_F(Modules, MayBeAbsent) {
  const ModuleStore none = store({});
  EXPECT_FALSE(none.has("base"));
  EXPECT_THAT(none.modules_with("base_only"), IsEmpty());
  EXPECT_THAT(none.symbols_of("base"), IsEmpty());
  EXPECT_EQ(none.btf_of("base") + none.problem(), "");
  EXPECT_THAT([&] { none.load_order({"base"}); }, ThrowsMessage<Error>(HasSubstr("has no module base")));
}

TEST_F(Modules, WithBadDependenciesOrContentsAreNamed) {
  write_file_atomically(tree / "orphan.ko", module_with("f", "../gone"));
  write_file_atomically(tree / "circle.ko", module_with("f", "circle"));
  write_file_atomically(tree / "broken.ko.gz", "\x1f\x8b and no more");
  write_file_atomically(tree / "odd name.ko", module_with("f"));
  const ModuleStore modules = store(package());
  EXPECT_THAT([&] { modules.load_order({"orphan"}); },
              ThrowsMessage<Error>(HasSubstr("../gone, which orphan needs")));
  EXPECT_THAT([&] { modules.load_order({"broken"}); }, ThrowsMessage<Error>(HasSubstr("the module broken")));
  EXPECT_THAT(modules.load_order({"circle"}), SizeIs(1));
  EXPECT_THAT(modules.modules_with("f"), ElementsAre("circle", "orphan"));
}

TEST_F(Modules, OfADamagedPackageAreReportedOnce) {
  const fs::path deb = package();
  fs::resize_file(deb, fs::file_size(deb) / 2);
  const ModuleStore modules = store(deb);
  EXPECT_FALSE(modules.has("base"));
  EXPECT_THAT(modules.modules_with("base_only"), IsEmpty());
  EXPECT_THAT(modules.problem(), HasSubstr("damaged or cut short"));
  EXPECT_THAT(messages, Contains(modules.problem()).Times(1));
}

TEST_F(Modules, AreFoundWithTheImage) {
  const fs::path deb = package();
  EXPECT_EQ(find(deb).modules, deb);
  EXPECT_EQ(find(root / "boot/vmlinuz-9.9.9-test").modules, "");
  EXPECT_EQ(find(deb).debug_image, "");

  write_file_atomically(tree / "arch/x86/boot/bzImage", bzimage("9.9.9-test"));
  write_file_atomically(tree / ".config", "");
  fs::copy_file(SUBJECT_PIE, tree / "vmlinux");
  for (const fs::path& spec : {tree, tree / "arch/x86/boot/bzImage"}) {
    EXPECT_EQ(find(spec).modules, tree);
    EXPECT_EQ(find(spec).debug_image, tree / "vmlinux");
  }
}

TEST_F(Modules, AreFoundInATarArchiveWhereverTheyLie) {
  write_file_atomically(root / "boot/config-9.9.9-test", "CONFIG_HZ=123\n");
  fs::copy_file(SUBJECT_PIE, root / "boot/vmlinux-9.9.9-test");
  write_file_atomically(root / "lib/modules/1.0/stranger.ko", module_with("stranger"));
  fs::create_symlink(SUBJECT_OBJECT, tree / "link.ko");
  shell("tar -czf flat.tgz -C root .; tar -cf deep.tar --transform 's,^root,data/kernels/9.9,' root");
  for (const char* name : {"flat.tgz", "deep.tar"}) {
    const KernelImage image = find(folder.path() / name);
    expect_all(store(image.modules));
    EXPECT_EQ(find_kernel_config(image, cache), (KernelConfig{{"CONFIG_HZ", "123"}}));
    EXPECT_TRUE(read_file(image.debug_image) == read_file(SUBJECT_PIE));
  }
  shell("head -c 9000 deep.tar >cut.tar");
  EXPECT_THROW(find(folder.path() / "cut.tar"), InputError);
}

TEST_F(Modules, AreFoundFromAnyPartOfASplitPackage) {
  const auto part = [&](const std::string& name) {
    return folder.path() / ("linux-" + name + "-9.9.9-test_1_amd64.deb");
  };
  made_up::write_package(part("binary"), "usr/lib/modules/9.9.9-test/vmlinuz", bzimage("9.9.9-test"));
  made_up::write_package(part("base"), "usr/lib/modules/9.9.9-test/config", "CONFIG_HZ=123\n");
  made_up::write_package(part("image"), "usr/share/doc/copyright", "text");
  EXPECT_THAT(store(find(part("image")).modules).problem(), HasSubstr("without its linux-modules package"));
  fs::remove_all(root / "boot");
  fs::rename(package(), part("modules"));
  for (const char* name : {"image", "binary", "base", "modules"}) {
    const KernelImage image = find(part(name));
    expect_all(store(image.modules));
    EXPECT_EQ(find_kernel_config(image, cache), (KernelConfig{{"CONFIG_HZ", "123"}}));
  }
}

}  // namespace
}  // namespace tracegate
