#include <algorithm>
#include <utility>

#include "documents/markup/text.h"
#include "documents/reconcile/steps.h"

namespace fovea::documents::reconcile {
namespace {

struct Edit {
  Span* span = nullptr;
  std::size_t start = 0;
  std::size_t size = 0;
  std::string text;
};

/// Whether `part` is `whole` with some letters left out.
bool is_left_of(const Key& part, const Key& whole) {
  std::size_t found = 0;
  for (const char32_t letter : whole) found += found < part.size() && part[found] == letter ? 1 : 0;
  return found == part.size();
}

bool has_digit(const Key& key) {
  return key.find_first_of(U"0123456789") != Key::npos;
}

class Mender {
 public:
  Mender(const Alignment& alignment, const WordOdds& odds, const Evidence& evidence)
      : a_(alignment),
        odds_(odds),
        evidence_(evidence),
        supports_(support_of(alignment, evidence)),
        is_beyond_the_model_(is_beyond_the_model(alignment)) {
    outcome_.block_of_second.assign(a_.second.size(), kUnlinked);
  }

  Outcome run() {
    for (const Link& link : a_.links) settle(link);
    unconfirmed_.resize(a_.blocks.size());
    // Tesseract makes words of mathematics.
    for (const ModelWord& word : a_.model)
      unconfirmed_[word.block] += word.span == nullptr ? static_cast<float>(word.text.size()) : 0;
    const std::vector<Gap> gaps = gaps_of(a_);
    for (const Gap& gap : gaps) {
      if (gap.model.size() > 0) gap.second.size() > 0 ? settle_gap(gap) : settle_extra_words(gap);
    }
    for (const Gap& gap : gaps) {
      if (gap.model.size() == 0 && !is_outvoted(gap.second, gap.block)) insert(gap);
    }
    outvote_leftovers();
    std::ranges::stable_sort(edits_, std::greater(),
                             [](const Edit& edit) { return std::pair(edit.start, edit.size); });
    for (const Edit& edit : edits_) edit.span->text.replace(edit.start, edit.size, edit.text);
    for (Block& block : a_.blocks) {
      if (block.source != TextSource::model) markup::trim(block.text);
    }
    return std::move(outcome_);
  }

 private:
  /// Empty unless the words may be changed, and lie in one span.
  std::string_view editable_text(Run run) const {
    const ModelWord &first = a_.model[run.first], &last = a_.model[run.end - 1];
    if (first.span == nullptr || first.span != last.span) return {};
    return {first.text.data(), last.text.data() + last.text.size()};
  }

  std::string model_text(Run run) const {
    std::string text;
    for (int m = run.first; m < run.end; ++m) (text += text.empty() ? "" : " ") += a_.model[m].text;
    return text;
  }

  float odds_of(Run run) const {
    float least = 1;
    for (int m = run.first; m < run.end; ++m)
      least = std::min(least, odds_.of(m > 0 ? a_.model[m - 1].key : Key(), a_.model[m].key));
    return least;
  }

  bool are_known(const auto& words, Run run) const {
    for (int i = run.first; i < run.end; ++i) {
      if (has_digit(words[i].key) || !evidence_.knows(std::string(core_of(words[i].text)))) return false;
    }
    return true;
  }

  void replace(const ModelWord& in, std::string_view old, std::string text) {
    edits_.push_back(
        {in.span, static_cast<std::size_t>(old.data() - in.span->text.data()), old.size(), std::move(text)});
    a_.blocks[in.block].source = TextSource::both;
  }

  void take(Run second, int block) {
    std::fill_n(outcome_.block_of_second.begin() + second.first, second.size(), block);
  }

  /// Whether the model has a few words where Tesseract is sure of many more. It is often sure of those too.
  bool has_skipped_words(const Link& link) const {
    return link.second.size() >= link.model.size() + 3 && confidence_of(a_.second, link.second) >= kSure &&
           2 * Alignment::joined_key(a_.second, link.second).size() >
               3 * Alignment::joined_key(a_.model, link.model).size();
  }

  /// Above 0 if the second reading is likelier, and beyond 1 either way if that is plain.
  float lead_of_second(const Link& link) const {
    const float confidence = confidence_of(a_.second, link.second);
    if (has_skipped_words(link)) return 2;
    if (lacks_accents(a_, link) && !evidence_.has_foreign_words) return -1;
    if (is_beyond_the_model_) return 4 * (confidence - 0.5F);
    const Key ours = Alignment::joined_key(a_.model, link.model),
              theirs = Alignment::joined_key(a_.second, link.second);
    const float odds = odds_of(link.model);
    float lead = 6 * (confidence - 0.93F) + 2.5F * (0.8F - odds) - (odds > 0.98F ? 0.5F : 0);
    // Either reader leaves letters out more often than it adds some.
    if (is_left_of(ours, theirs)) lead += 0.5F - 0.3F * static_cast<float>(link.second.size() - 1);
    if (is_left_of(theirs, ours)) lead -= 0.8F;
    // Tesseract's dictionary has nearly every short string, and nothing guides its digits.
    if (theirs.size() <= 3 || has_digit(theirs)) return lead - 0.5F;
    return lead + (are_known(a_.second, link.second) ? 0.7F : 0) -
           (are_known(a_.model, link.model) ? 0.7F : 0);
  }

  void settle(const Link& link) {
    const ModelWord& first = a_.model[link.model.first];
    take(link.second, first.block);
    const std::string_view old = editable_text(link.model);
    if (old.empty()) return;
    const std::string other = text_of(a_.second, link.second);
    if (a_.agrees(link)) return settle_spacing(link, old, other);
    const float lead = lead_of_second(link);
    if (lead > 0) replace(first, old, other);
    const float own_errors = lead > 0 ? errors_of(a_.second, link.second) : 1 - odds_of(link.model);
    const float errors = std::max(0.1F, 0.6F - 0.4F * std::abs(lead)) + own_errors / 2;
    Doubt doubt{Doubt::Cause::readings_differ, box_of(a_.second, link.second),
                errors * static_cast<float>(link.model.size()), std::string(old), other};
    if (lead > 0) std::swap(doubt.text, doubt.other_text);
    outcome_.doubts.push_back(std::move(doubt));
  }

  /// The letters agree. Only the second reading knows where lines end, and the model runs words together.
  void settle_spacing(const Link& link, std::string_view old, const std::string& other) {
    const bool was_broken = link.second.size() == 1 && a_.second[link.second.first].second_half;
    const bool is_spaced_better =
        link.model.size() != link.second.size() &&
        (is_beyond_the_model_ || (!are_known(a_.model, link.model) && are_known(a_.second, link.second)));
    if ((!was_broken && !is_spaced_better) || core_of(old) == core_of(other)) return;
    const TextSource source = a_.blocks[a_.model[link.model.first].block].source;
    replace(a_.model[link.model.first], core_of(old), std::string(core_of(other)));
    a_.blocks[a_.model[link.model.first].block].source = source;
  }

  void settle_gap(const Gap& gap) {
    const Block& block = a_.blocks[gap.block];
    const auto ours = Alignment::joined_key(a_.model, gap.model).size();
    const auto theirs = Alignment::joined_key(a_.second, gap.second).size();
    const bool is_much_shorter = 2 * ours > 3 * theirs + 4, is_much_longer = theirs > 2 * ours + 4;
    if (is_much_shorter && confidence_of(a_.second, gap.second) < kSure) take(gap.second, gap.block);
    const bool has_room = static_cast<float>(ours) < 2 * supports_[gap.block].unread_ink;
    const bool cannot_take_them =
        has_skipped_words(gap) && (editable_text(gap.model).empty() || !block.cells.empty());
    if ((is_much_shorter && has_room) || (is_much_longer && !block.cells.empty()) || cannot_take_them)
      return settle_extra_words(gap);
    settle(gap);
  }

  /// Words that only the model has go if there is no ink for them.
  void settle_extra_words(const Gap& gap) {
    const Block& block = a_.blocks[gap.block];
    const Support& support = supports_[gap.block];
    if (std::all_of(&a_.model[gap.model.first], &a_.model[gap.model.end - 1] + 1,
                    [](const ModelWord& word) { return word.span == nullptr; }))
      return;
    const auto letters = static_cast<float>(Alignment::joined_key(a_.model, gap.model).size());
    const std::string_view old = editable_text(gap.model);
    if (!old.empty() && block.cells.empty() && support.agreed > 0 && letters > 2 * support.free_ink + 1) {
      const ModelWord& first = a_.model[gap.model.first];
      const bool follows_space = old.data() > first.span->text.data() && old.data()[-1] == ' ';
      return replace(first, {old.data() - (follows_space ? 1 : 0), old.data() + old.size()}, "");
    }
    unconfirmed_[gap.block] += letters;
    float errors = 0;
    for (int m = gap.model.first; m < gap.model.end; ++m)
      errors += std::min(1.0F, 1.15F - odds_of({m, m + 1}));
    outcome_.doubts.push_back({Doubt::Cause::only_model, block.box, errors, model_text(gap.model)});
  }

  /// Whether unsure words are likely Tesseract's try at those of the block that only the model has.
  bool is_outvoted(Run second, int block) const {
    const auto letters = static_cast<float>(Alignment::joined_key(a_.second, second).size());
    return letters <= unconfirmed_[block] && confidence_of(a_.second, second) < kSure;
  }

  void outvote_leftovers() {
    for (int block = 0; block < std::ssize(a_.blocks); ++block) {
      for (int s = 0; s < std::ssize(a_.second) && a_.blocks[block].box && unconfirmed_[block] > 0; ++s) {
        if (outcome_.block_of_second[s] != kUnlinked || !a_.is_in_block(s, block) ||
            !is_outvoted({s, s + 1}, block))
          continue;
        take({s, s + 1}, block);
        unconfirmed_[block] -= static_cast<float>(a_.second[s].key.size());
      }
    }
  }

  /// Puts words that the model skipped beside their neighbour. In a table, that must be in their cell.
  void insert(const Gap& gap) {
    const bool follows = gap.before != nullptr && gap.before->second.end == gap.second.first;
    const ModelWord& beside = a_.model[follows ? gap.before->model.end - 1 : gap.after->model.first];
    const bool is_in_span = gap.before != nullptr && gap.after != nullptr &&
                            a_.model[gap.before->model.end - 1].span == a_.model[gap.after->model.first].span;
    if (beside.span == nullptr || (!a_.blocks[gap.block].cells.empty() && !is_in_span)) return;
    const std::string text = text_of(a_.second, gap.second);
    const bool is_plain =
        is_in_span && confidence_of(a_.second, gap.second) >= kSure &&
        a_.second[gap.before->second.end - 1].line == a_.second[gap.after->second.first].line;
    if (!is_plain && !is_worth_restoring(a_.second, gap.second)) return;
    take(gap.second, gap.block);
    const char* space = a_.second[follows ? gap.second.first : gap.second.end].follows_space ? " " : "";
    replace(beside, beside.text.substr(follows ? beside.text.size() : 0, 0),
            follows ? space + text : text + space);
    outcome_.doubts.push_back({Doubt::Cause::only_tesseract, box_of(a_.second, gap.second),
                               errors_of(a_.second, gap.second), text});
  }

  const Alignment& a_;
  const WordOdds& odds_;
  const Evidence& evidence_;
  const std::vector<Support> supports_;
  const bool is_beyond_the_model_;
  std::vector<float>
      unconfirmed_;  ///< for each block, the letters that stay although only the model has them
  std::vector<Edit> edits_;
  Outcome outcome_;
};

}  // namespace

Outcome mend(const Alignment& alignment, const WordOdds& odds, const Evidence& evidence) {
  return Mender(alignment, odds, evidence).run();
}

}  // namespace fovea::documents::reconcile
