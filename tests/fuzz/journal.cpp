// An input is a file that an earlier run left in an output folder. Before the first newline stands its kind:
// page, row or record for a journal's files, or else the format of a text that someone has edited.

#include "documents/folder/journal.h"

#include <array>

#include "base/error.h"
#include "documents/folder/journal_layout.h"
#include "documents/folder/paged_text.h"
#include "documents/markup/text.h"
#include "documents/questions/row_file.h"
#include "fuzz/pages.h"

namespace fovea::fuzz {
namespace {

/// A file gets the right digest, or the fuzzer would never get past that. A zero byte ends a line, so that
/// the first line can be changed as JSON.
std::string sealed(std::string_view mark, std::string_view body) {
  const auto [first, rest] = Halves(body);
  return documents::StoredFormat{mark, 1}.seal(fmt::format("{}\n{}", first, rest));
}

std::filesystem::path output_folder() {
  static const std::filesystem::path kFolder = scratch_file("output/a.pdf", "").parent_path();
  return kFolder;
}

/// `path` is within the output folder.
void leave_file(const std::filesystem::path& path, std::string_view contents) {
  scratch_file(("output" / path).string(), contents);
}

void read_stored_page(std::string_view body) {
  documents::decode_entry(body, "a page");
  const auto entry = documents::decode_entry(sealed("fovea-journal ", body), "a page");
  if (!entry) fail("the page is damaged");
  write_all_formats(entry->page);
  const auto again = documents::decode_entry(encode_entry(*entry), "a page");
  require(again && again->page.blocks.size() == entry->page.blocks.size(), "a page can be saved again");
}

void read_stored_row(std::string_view body) {
  static const documents::RowFile kRows(output_folder() / "b.csv", {}, {});
  leave_file(documents::entries_folder("", "b.rows") / "row-key", sealed("fovea-row ", body));
  const std::optional<documents::BatchRow> row = kRows.find("key");
  if (!row) fail("the row is damaged");
  documents::describe_doubts(row->fields);
}

void read_stored_records(std::string_view body) {
  static const documents::Journal kJournal(output_folder(), "a.pdf", documents::kOwnerOnly);
  const auto [origin, digests] = Halves(body);
  leave_file(documents::record_path("", "a.md"), fmt::format("{}\n{}", origin, digests));
  leave_file(documents::entries_folder("", "a.pdf") / "source", digests);
  if (!kJournal.source() || kJournal.record_of("a.md").digests.empty()) fail("the record is damaged");
}

void read_edited_text(std::string_view text, documents::Format format) {
  constexpr std::array kNumbers = {1, 2, 4};
  std::optional<documents::PagedText> paged = documents::PagedText::split(text, format, kNumbers);
  if (!paged) fail("the pages cannot be told apart");
  require(paged->joined() == text, "a person's text is kept byte for byte");
  const std::string first(paged->page(1));
  documents::page_text_digest(first);
  paged->set(2, "new");
  require(paged->joined().find(first) != text.npos, "a new page leaves the others alone");
}

void run_journal(std::string_view input) {
  const std::string_view kind = documents::markup::take_line(input);
  if (kind == "page") return read_stored_page(input);
  if (kind == "row") return read_stored_row(input);
  if (kind == "record") return read_stored_records(input);
  const std::optional<documents::Format> format = documents::format_named(kind);
  if (!format || format == documents::Format::pdf) fail("no such file is read");
  read_edited_text(input, *format);
}

Strings journal_seeds() {
  using documents::Format;
  documents::Page page = {.blocks = {{.text = {{"Some text"}}}, {.kind = documents::BlockKind::picture}}};
  Strings seeds = {joined_halves("page\n"
                                 R"({"figures":[0,3],"file":"a","pixels":"b","settings":"c"})",
                                 page_to_json(page) + "\nPNG"),
                   "row\n"
                   R"({"answer":"{\"a\":1}","fields":[["a",0.25]],"warning":"cut"})",
                   joined_halves("record\n"
                                 R"({"file":"a","pages":[[1,"b","c"]]})",
                                 "d,e a.pdf\n")};
  for (const Format format : {Format::md, Format::txt, Format::html, Format::json}) {
    documents::Writer writer(format, "a.pdf");
    std::string text = fmt::format("{}\n{}", format_name(format), writer.begin());
    for (const int number : {1, 2, 4}) {
      page.number = number;
      text += writer.page(page);
    }
    seeds.push_back(text + writer.end());
  }
  return seeds;
}

}  // namespace

const Target kJournal = {"journal", run_journal, journal_seeds, "fovea-journal <!-- --> page 2147483648 -1"};

}  // namespace fovea::fuzz
