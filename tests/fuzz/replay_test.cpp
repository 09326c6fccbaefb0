#include <gtest/gtest.h>

#include <algorithm>

#include "base/mapped_file.h"
#include "fuzz/mutator.h"
#include "support/helpers.h"

namespace fovea::fuzz {

void PrintTo(const Campaign& campaign, std::ostream* out) {
  *out << campaign.target->name;
}

namespace {

class Fuzzing : public testing::TestWithParam<Campaign> {
 protected:
  const Target& target() const { return *GetParam().target; }

  bool survives(const std::string& input) const {
    try {
      return is_accepted(target(), input);
    } catch (const std::exception& finding) {
      ADD_FAILURE() << finding.what() << "\nfor the input " << testing::PrintToString(input);
      return false;
    }
  }
};

// A refused seed would leave the fuzzer at the front door.
TEST_P(Fuzzing, AcceptsItsSeeds) {
  for (const std::string& seed : target().seeds())
    EXPECT_NO_THROW(target().run(seed)) << testing::PrintToString(seed.substr(0, 300));
}

/// A file's name ends in .accepted or .refused.
TEST_P(Fuzzing, SurvivesEarlierFindings) {
  const std::filesystem::path folder = test::data_path("fuzz") / target().name;
  if (!exists(folder)) return;
  for (const auto& file : std::filesystem::directory_iterator(folder))
    EXPECT_EQ(survives(read_file(file)) ? ".accepted" : ".refused", file.path().extension()) << file.path();
}

TEST_P(Fuzzing, SurvivesSeededMutations) {
  const Mutator mutator(target());
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < GetParam().mutations && !HasFailure(); ++round) {
    std::string input = mutator.seeds()[round % mutator.seeds().size()];
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
      const auto changed = random() % 5 != 0 ? mutator.change_json(input, random) : std::nullopt;
      input = changed ? *changed : mutator.change_bytes(input, random);
    }
    accepted += survives(input) ? 1 : 0;
  }
  EXPECT_GT(accepted, GetParam().mutations / 50) << "the mutations do not get past the first checks";
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzzing, testing::ValuesIn(kCampaigns), testing::PrintToStringParamName());

}  // namespace
}  // namespace fovea::fuzz
