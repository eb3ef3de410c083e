#include "machine/profile_file.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/files.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

MachineProfile load_text(const std::string& text) {
  const TempFolder folder;
  write_file_atomically(folder.path() / "mine.toml", text);
  return load_machine_profile(folder.path() / "mine.toml");
}

std::string fault_in(const std::string& text) {
  try {
    load_text(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

const std::string based = "version = 1\nbased_on = 'amd-zen3'\n";

TEST(MachineProfiles, EachShippedOneHasEveryPriceWithItsSourceAndSurvivesWriting) {
  EXPECT_FALSE(usual_machine_profile(x86_64_architecture()).guest);
  for (const std::string& name : shipped_machines()) {
    MachineProfile profile = load_machine_profile(name);
    for (const std::string& price : price_names()) EXPECT_GT(profile.sources.at(price).size(), 10) << price;
    profile.calibration = {"a \"CPU\"", "6.12", "2026-01-31T12:00:00Z", 23, 0.125, 0.25};
    const MachineProfile read = load_text(machine_profile_to_toml(profile));
    EXPECT_EQ(read.prices, profile.prices);
    EXPECT_EQ(read.guest.value_or(GuestCpu()).properties(), profile.guest.value_or(GuestCpu()).properties());
    EXPECT_EQ(read.calibration.value().median_error, 0.125);
  }
}

TEST(MachineProfiles, OneThatIsBasedOnAnotherChangesWhatItNames) {
  const MachineProfile mine = load_text("\xef\xbb\xbf" + replace_all(based, "\n", "\r\n") +
                                        "[prices]\r\ntraps = { cycles = 7, source = 'mine' }\r\n");
  EXPECT_EQ(mine.name, "mine");
  EXPECT_EQ(mine.prices.at("traps"), 7);
  EXPECT_EQ(mine.prices.at("system_calls"), load_machine_profile("amd-zen3").prices.at("system_calls"));
}

TEST(MachineProfiles, NoMistakeMakesAnEventFree) {
  EXPECT_THAT(fault_in(based + "prices.trap = { cycles = 7, source = 's' }"),
              HasSubstr("did you mean 'traps'"));
  EXPECT_THAT(fault_in(based + "prices.traps = 7"), HasSubstr("write traps = { cycles = 1"));
  EXPECT_THAT(fault_in(based + "prices.traps = { cycles = 7 }"), HasSubstr("'traps' needs 'source'"));
  EXPECT_THAT(fault_in(based + "prices.instructions = { cycles = 0, source = 's' }"),
              HasSubstr("must be from"));
  EXPECT_THAT(fault_in("version = 1\nclock = { ghz = 2, source = 's' }\n[prices]"),
              HasSubstr("lacks instructions"));
  EXPECT_THAT(fault_in(based + "guest = { vendor = 'a,b', family = 6, model = 1 }"),
              HasSubstr("unknown vendor"));
  EXPECT_THAT(fault_in("version = 2\nnovel = 1"), HasSubstr("upgrade tracegate"));
  EXPECT_THAT(fault_in(""), HasSubstr("needs 'version'"));
}

}  // namespace
}  // namespace tracegate
