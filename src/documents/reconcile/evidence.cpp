#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

float letters_in(const std::vector<Box>& marks, const std::optional<Box>& box, const Evidence& evidence) {
  constexpr float kSlack = 0.004F;
  float width = 0;
  for (const Box& mark : marks)
    width += !box || holds(grown(*box, kSlack, kSlack), middle_of(mark)) ? width_of(mark) : 0;
  return width / evidence.letter_width;
}

void add_boxes(const SecondWord& word, std::vector<Box>& boxes) {
  boxes.push_back(word.box);
  if (word.second_half) boxes.push_back(*word.second_half);
}

}  // namespace

Evidence::Evidence(std::vector<SeenWord> seen_words, Ink page_ink, Dictionary dictionary)
    : seen(std::move(seen_words)),
      words(second_words(seen, dictionary)),
      ink(std::move(page_ink)),
      knows(std::move(dictionary)) {
  float width = 0, letters = 0, sure = 0, all = 0;
  for (const SecondWord& word : words) {
    if (word.confidence < kLikely || word.second_half) continue;
    width += width_of(word.box);
    letters += static_cast<float>(word.key.size());
  }
  if (width > 0) letter_width = width / letters;
  for (const SeenWord& word : seen) {
    sure += word.confidence >= kSure ? width_of(word.box) : 0;
    all += width_of(word.box);
  }
  if (all > 0) sure_share = sure / all;
  has_foreign_words = std::ranges::any_of(words, is_foreign, &SecondWord::key);
}

std::string Evidence::text_in(const Box& frame) const {
  std::string text;
  for (const SecondWord& word : words) {
    if (holds(frame, middle_of(word.box))) text += (word.follows_space ? " " : "") + word.text;
  }
  return text;
}

void leave_out_unknown_script(Evidence& evidence, std::vector<Block> blocks, bool keeps_sure_words) {
  if (evidence.has_foreign_words) return;
  std::unordered_set<Key> keys;
  std::vector<int> leads(blocks.size());  // above 0 if over a third of the words are foreign
  int lead = 0;
  for (const ModelWord& word : model_words(blocks)) {
    keys.insert(word.key);
    const int vote = word.span != nullptr && is_foreign(word.key) ? 2 : -1;
    leads[word.block] += vote;
    lead += vote;
  }
  std::erase_if(evidence.words, [&](const SecondWord& word) {
    if (keeps_sure_words && word.confidence >= kSure && word.key.size() > 1) return false;
    bool is_in_script = lead > 0 && word.confidence < kSure;
    for (std::size_t i = 0; i < blocks.size(); ++i)
      is_in_script |= leads[i] > 0 &&
                      holds(grown(blocks[i].box.value_or(kWholePage), 0.01F, 0.005F), middle_of(word.box));
    return is_in_script && !keys.contains(word.key);
  });
}

bool lacks_accents(const Alignment& a, const Link& link) {
  const auto is_ascii = [](const Key& key) {
    return std::ranges::all_of(key, [](char32_t code) { return code < 0x80; });
  };
  return !is_ascii(Alignment::joined_key(a.model, link.model)) &&
         is_ascii(Alignment::joined_key(a.second, link.second));
}

void WordOdds::add(std::span<const AnswerToken> answer) {
  std::string text;
  std::vector<float> logprobs;  // for each byte
  for (const AnswerToken& token : answer) {
    text += token.bytes;
    logprobs.resize(text.size(), token.logprob);
  }
  std::ranges::replace_if(
      text, [](char c) { return c == '<' || c == '>'; }, ' ');
  Key before;
  for (const std::string_view word : split_words(text)) {
    const std::string_view core = core_of(word);
    if (core.empty()) continue;
    const float odds =
        std::exp(std::ranges::min(std::span(logprobs).subspan(core.data() - text.data(), core.size())));
    const Key key = key_of(core);
    for (const Key& name : {key, std::exchange(before, key) + U' ' + key}) {
      float& least = least_.try_emplace(name, 1).first->second;
      least = std::min(least, odds);
    }
  }
}

float WordOdds::of(const Key& before, const Key& key) const {
  for (const Key& name : {before + U' ' + key, key}) {
    if (const auto found = least_.find(name); found != least_.end()) return found->second;
  }
  return 1;
}

std::vector<Box> marks_outside(const Ink& ink, const std::vector<Box>& words) {
  constexpr float kLeastShare = 0.35F;
  std::vector<Box> outside;
  for (Box mark : ink.marks) {
    const float width = width_of(mark), letters = height_of(mark) / ink.letter_height;
    if (letters < 0.6F) continue;
    float free = width;
    for (const Box& word : words) {
      if (3 * shared_height(mark, word) > std::min(height_of(mark), height_of(word)))
        free -= std::max(0.0F, shared_width(mark, word));
    }
    mark.top_left.x += (width - free) / 2;
    mark.bottom_right.x -= (width - free) / 2;
    if (free > kLeastShare * width) outside.push_back(mark);
  }
  return outside;
}

bool is_beyond_the_model(const Alignment& a) {
  constexpr int kFewestWords = 30;
  int sure = 0, differing = 0;
  for (const Link& link : a.links) {
    if (confidence_of(a.second, link.second) < kSure || lacks_accents(a, link)) continue;
    ++sure;
    differing += a.agrees(link) ? 0 : 1;
  }
  return sure >= kFewestWords && 5 * differing > sure;
}

std::vector<Support> support_of(const Alignment& a, const Evidence& evidence) {
  std::vector<Support> supports(a.blocks.size());
  std::unordered_set<Key> keys;
  for (const SecondWord& word : a.second) keys.insert(word.key);
  for (std::size_t m = 0; m < a.model.size(); ++m) {
    Support& support = supports[a.model[m].block];
    const auto letters = static_cast<float>(a.model[m].key.size());
    support.letters += letters;
    if (a.link_of_model[m] == kUnlinked) {
      support.unlinked += letters;
      support.repeated += keys.contains(a.model[m].key) ? letters : 0;
    } else if (a.agrees(a.links[a.link_of_model[m]])) {
      support.agreed += letters;
    }
  }
  std::vector<Box> linked, read;
  for (int s = 0; s < std::ssize(a.second); ++s) {
    const SecondWord& word = a.second[s];
    const bool is_linked = a.link_of_second[s] != kUnlinked, is_likely = word.confidence >= kLikely;
    if (is_linked) add_boxes(word, linked);
    if (is_linked || is_likely) add_boxes(word, read);
    for (int block = 0; is_likely && block < std::ssize(supports); ++block) {
      if (!a.is_in_block(s, block)) continue;
      supports[block].holds_words = true;
      supports[block].missed += is_linked ? 0 : static_cast<float>(word.key.size());
    }
  }
  const std::vector<Box> free = marks_outside(evidence.ink, linked),
                         unread = marks_outside(evidence.ink, read);
  for (std::size_t block = 0; block < supports.size(); ++block) {
    supports[block].free_ink = letters_in(free, a.blocks[block].box, evidence);
    supports[block].unread_ink = letters_in(unread, a.blocks[block].box, evidence);
  }
  return supports;
}

std::string text_of(std::span<const SecondWord> words, Run run) {
  std::string text;
  for (int s = run.first; s < run.end; ++s) {
    // Chinese and Japanese go on from line to line without a space.
    const bool is_joined =
        s == run.first || !words[s].follows_space ||
        (is_ideograph_or_kana(words[s - 1].key.back()) && is_ideograph_or_kana(words[s].key.front()));
    text += (is_joined ? "" : " ") + words[s].text;
  }
  return text;
}

Box box_of(std::span<const SecondWord> words, Run run) {
  Box box = words[run.first].box;
  for (const SecondWord& word : words.subspan(run.first, run.size()))
    box = united(united(box, word.box), word.second_half.value_or(box));
  return box;
}

float confidence_of(std::span<const SecondWord> words, Run run) {
  float sum = 0;
  for (const SecondWord& word : words.subspan(run.first, run.size())) sum += word.confidence;
  return sum / static_cast<float>(run.size());
}

float errors_of(std::span<const SecondWord> words, Run run) {
  float errors = 0;
  for (const SecondWord& word : words.subspan(run.first, run.size()))
    errors += std::clamp(2 * (0.95F - word.confidence), 0.0F, 1.0F);
  return errors;
}

}  // namespace fovea::documents::reconcile
