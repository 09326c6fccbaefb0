// Runs two sequences in shared passes: a question about a picture, and a text with embeddings of our own.

#include <fovea/fovea.h>

#include <algorithm>
#include <array>
#include <iostream>

namespace {

using Tokens = std::vector<fovea::TokenId>;

/// A row that is in no vocabulary: the mean of a text's embeddings.
fovea::Rows blend(fovea::Model& model, std::string_view text) {
  const fovea::Rows rows = model.embed(model.tokenize(text));
  fovea::Rows mean{.width = rows.width, .values = std::vector<float>(rows.width)};
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    mean.values[i % rows.width] += rows.values[i] / rows.count();
  return mean;
}

void continue_both(fovea::Model& model, const fovea::Prompt& prompt) {
  const fovea::EncodedPrompt question = model.encode(prompt);
  fovea::Sequence first = model.new_sequence(question.variant);
  fovea::Sequence second = model.new_sequence();
  std::vector<fovea::BatchItem> batch = {
      {.sequence = &first, .segments = question.segments},
      {.sequence = &second,
       .segments = {{model.tokenize("I poured a cup of")}, {blend(model, " tea coffee")}}},
  };

  std::array<Tokens, 2> answers;
  for (int step = 0; step < 5; ++step) {
    const std::vector<fovea::Rows> logits = model.forward(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const auto row = logits[i].row(0);
      const auto likeliest = static_cast<fovea::TokenId>(std::ranges::max_element(row) - row.begin());
      answers[i].push_back(likeliest);
      batch[i].segments = {{Tokens{likeliest}}};
    }
  }
  for (const Tokens& answer : answers) std::cout << model.detokenize(answer) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: batch MODEL IMAGE QUESTION\n";
    return 2;
  }
  try {
    auto model = fovea::Model::load(argv[1]);
    continue_both(model, {.messages = {{.role = "user", .parts = {fovea::load_image(argv[2]), argv[3]}}}});
  } catch (const fovea::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
