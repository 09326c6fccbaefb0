// Drafts from an MTP layer. A wrong one would show only as low acceptance.

#include "engine/speculation/mtp.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "engine/drafts.h"
#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

class Mtp : public testing::TestWithParam<std::string> {
 protected:
  std::vector<TokenId> drafts_after(const Prompt& prompt, std::span<const TokenId> answer, int count) {
    return mtp_drafts_after(engine_, prompt, answer, count);
  }

  const std::string question_ = "What is in this image?";
  const Prompt about_picture_ = ask({picture(1, {192, 128}), question_});
  Engine engine_{load_model(FOVEA_TINY_MODELS "/" + GetParam(), {}), {}};
};

// tools/record_drafts.py and tools/record_glm_drafts.py left out the drafts from a near tie on.
TEST_P(Mtp, DraftsWhatTheReferenceDrafts) {
  const auto recorded =
      nlohmann::json::parse(std::ifstream(FOVEA_TEST_DATA "/parity/drafts/" + GetParam() + ".json"));
  for (const auto& [name, prompt] : {std::pair{"text", ask({question_})}, {"image", about_picture_}}) {
    const nlohmann::json& expected = recorded.at(name);
    ASSERT_EQ(plan_prompt(engine_.model, prompt).size(), expected.at("prompt_tokens").get<int>());
    const auto answer = expected.at("answer").get<std::vector<TokenId>>();
    std::size_t compared = 0;
    for (const nlohmann::json& step : expected.at("steps")) {
      const auto drafts = step.at("drafts").get<std::vector<TokenId>>();
      const std::span so_far(answer.data(), step.at("after").get<std::size_t>());
      EXPECT_EQ(drafts_after(prompt, so_far, static_cast<int>(drafts.size())), drafts) << name << " " << step;
      compared += drafts.size();
    }
    EXPECT_GE(compared, 20);
  }
}

TEST_P(Mtp, RightDraftsSavePassesAndChangeNoBit) {
  // An answer that the layer guesses exactly, one token ahead.
  std::vector<TokenId> answer{70};
  while (answer.size() < 24) answer.push_back(drafts_after(about_picture_, answer, 1).at(0));
  const auto recite = [&](bool speculates) {
    Trace result;
    GenerationOptions options{.max_tokens = static_cast<int>(answer.size()), .ignore_stop_tokens = true};
    options.speculate = speculates;
    options.choose_token = [&](std::span<const float> logits) {
      result.logits.emplace_back(logits.begin(), logits.end());
      return answer.at(result.logits.size() - 1);
    };
    result.completion = load_tiny(GetParam()).generate(about_picture_, options);
    return result;
  };
  const Trace fast = recite(true);
  EXPECT_EQ(fast.logits, recite(false).logits);
  EXPECT_GE(fast.completion.drafts.accepted, 8);
  EXPECT_EQ(fast.completion.passes + fast.completion.drafts.accepted + 1, answer.size());
}

TEST_P(Mtp, BacksOffWhileItsDraftsMiss) {
  Model model = load_tiny(GetParam());
  // No token repeats, so no draft is looked up.
  const DraftCount drafts = trace(model, ask({"?"}), 180).completion.drafts;
  EXPECT_THAT(drafts.drafted, testing::AllOf(testing::Gt(0), testing::Lt(20)));
}

INSTANTIATE_TEST_SUITE_P(, Mtp, testing::Values("qwen35", "qwen35-moe", "glm-ocr"), kind_as_name);

}  // namespace
}  // namespace fovea::test
