#include <gmock/gmock.h>

#include "documents/folder/disk.h"
#include "documents/folder/document_run.h"
#include "documents/folder/journal.h"
#include "documents/folder/output_files.h"
#include "documents/folder/paged_text.h"
#include "documents/folder/run_progress.h"
#include "support/helpers.h"

namespace fovea::documents {
namespace {

TEST(Journal, ReadsAFrozenSampleOfVersion1) {
  const test::TemporaryFolder folder;
  std::filesystem::copy(test::data_path("documents/journal-1"), folder.path() / ".fovea",
                        std::filesystem::copy_options::recursive);
  const Journal journal(folder.path(), "a.pdf", kOwnerOnly);
  EXPECT_FALSE(journal.find(1));
  EXPECT_THAT(journal.record_of("a.md").digests, testing::ElementsAre(std::string(64, 'd')));
  EXPECT_THAT(journal.record_of("a.figures/page-2-1.png").digests,
              testing::ElementsAre(std::string(64, 'e'), std::string(64, 'f')));

  const std::optional<JournalEntry> entry = journal.find(2);
  ASSERT_TRUE(entry);
  EXPECT_EQ(entry->file, std::string(64, 'a'));
  EXPECT_EQ(entry->pixels, std::string(64, 'b'));
  EXPECT_EQ(entry->settings, std::string(64, 'c'));
  const Box box{{0.25, 0.125}, {0.75, 0.5}};
  const Page page{.number = 2,
                  .size = {724, 1024},
                  .turn = 90,
                  .attempts = 1,
                  .blocks = {{.text = {{"Grüße"}}, .box = box, .confidence = 0.5},
                             {.kind = BlockKind::picture, .box = box, .figure = "PNG\nbytes"}},
                  .concerns = {{Concern::Kind::doubtful_block, "doubtful text", box}}};
  EXPECT_EQ(entry->page, page);
}

TEST(WholeFile, KeepsTheOldBytesIfWritingFails) {
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder.write("a.md", "old");
  const Contents failing = [](const TextSink& sink) {
    sink("new");
    throw Error("broken off");
  };
  EXPECT_THAT([&] { write_whole(path, folder.path() / "a.tmp", failing, kOwnerOnly); },
              test::fails_with("broken off"));
  EXPECT_EQ(read_whole(path), "old");
  EXPECT_THAT(names_in(folder.path()), testing::ElementsAre("a.md"));
}

TEST(OutputFiles, StillTellEditsFromTheirOwnWorkAfterAFailedWrite) {
  const test::TemporaryFolder folder;
  Journal journal(folder.path(), "a.pdf", kOwnerOnly);
  ASSERT_TRUE(journal.try_lock());
  std::vector<std::string> notes;
  const OutputFiles files{folder.path(), journal, "a.pdf", notes};
  const Contents failing = [](const TextSink&) { throw Error("disk full"); };
  for (const char* name : {"edited.md", "untouched.md"}) {
    files.write(name, "old", false);
    EXPECT_THAT([&] { files.replace(files.find(name), digest_of("new"), failing, false); },
                test::fails_with("disk full"));
  }
  folder.write("edited.md", "corrected");
  EXPECT_THAT([&] { files.write("edited.md", "new", false); }, test::fails_with("was edited"));
  EXPECT_EQ(read_whole(folder.path() / "edited.md"), "corrected");
  files.write("untouched.md", "new", false);
  EXPECT_EQ(read_whole(folder.path() / "untouched.md"), "new");
  EXPECT_THAT(notes, testing::IsEmpty());
}

TEST(OutputFiles, KeepWhatAPersonSavesWhileTheyWrite) {
  const test::TemporaryFolder folder;
  Journal journal(folder.path(), "a.pdf", kOwnerOnly);
  ASSERT_TRUE(journal.try_lock());
  std::vector<std::string> notes;
  const OutputFiles files{folder.path(), journal, "a.pdf", notes};
  files.write("a.md", "old", false);
  const Contents overtaken = [&](const TextSink& sink) {
    folder.write("a.md", "corrected");
    sink("new");
  };
  files.replace(files.find("a.md"), digest_of("new"), overtaken, false);
  EXPECT_EQ(read_whole(folder.path() / "a.md"), "new");
  EXPECT_EQ(read_whole(folder.path() / "a.md.old-1"), "corrected");
}

TEST(PagedText, SetsAPageAsAWriterWouldHaveWrittenIt) {
  const auto page = [](int number, const std::string& words) {
    return Page{.number = number,
                .blocks = words.empty() ? std::vector<Block>() : std::vector<Block>{{.text = {{words}}}}};
  };
  const std::vector numbers = {1, 2, 3};
  for (const Format format : {Format::md, Format::txt, Format::html, Format::json}) {
    const auto written = [&](const std::vector<std::string>& words) {
      Writer writer(format, "a", {});
      std::string text = writer.begin();
      for (const int number : numbers) text += writer.page(page(number, words[number - 1]));
      return text + writer.end();
    };
    for (const int number : numbers) {
      for (const auto& [before, after] : {std::pair("old", "new"), {"", "new"}, {"old", ""}}) {
        std::vector<std::string> words = {"one", "two", "three"};
        words[number - 1] = before;
        PagedText text = PagedText::split(written(words), format, numbers).value();
        text.set(number, Writer(format, "a", {}).page(page(number, after)));
        words[number - 1] = after;
        EXPECT_EQ(text.joined(), written(words));
      }
    }
  }
}

TEST(PagedText, KeepsOtherLineEndsAndRefusesDoubtfulMarkers) {
  const std::string edited =
      "\xEF\xBB\xBF<!-- page 1 -->\r\n\r\nOne  \r\n<!-- page 2 -->\r\nTwo\r\n\r\n\r\n<!-- page 3 "
      "-->\r\nThree";
  EXPECT_EQ(PagedText::split(edited, Format::md, {}).value().joined(), edited);
  EXPECT_FALSE(PagedText::split("<!-- page 1 -->\n```\n<!-- page 1 -->\n```\n", Format::md, {}));
  EXPECT_FALSE(PagedText::split("One\n\f\nTwo and three\n", Format::txt, std::vector{1, 2, 3}));
  EXPECT_FALSE(PagedText::split("{\"pages\": [\n  {\n    \"number\": 1\n  }\n]}\n", Format::json, {}));
}

TEST(DocumentFailure, MayBeWantOfMemory) {
  EXPECT_EQ(failure_of({.path = "a.pdf"}, [] { throw std::bad_alloc(); }).value().cause(),
            "a.pdf: out of memory");
}

TEST(ProgressTracker, MovesWithinAPageAndNeverBack) {
  ProgressTracker progress(2);
  progress.count(0, 3);
  EXPECT_FALSE(progress.snapshot().is_total_final);
  progress.count(1, 1);
  progress.end({0, 1});  // resumed, so it says nothing of the speed
  EXPECT_TRUE(progress.snapshot().is_total_final);
  EXPECT_EQ(progress.snapshot().read, 0);

  double left = 3;
  const auto has_moved = [&] {
    const double before = std::exchange(left, progress.snapshot().left);
    return left < before;
  };
  const PageEvents events = progress.follow({0, 2});
  events.on_progress({.done = 1, .total = 13});
  EXPECT_TRUE(has_moved());
  events.on_token(3000);
  EXPECT_TRUE(has_moved());
  const double before_retry = left;
  events.on_token(1);
  EXPECT_EQ(progress.snapshot().left, before_retry);
  progress.end({0, 2});
  EXPECT_EQ(progress.snapshot().left, 2);
  EXPECT_EQ(progress.snapshot().read, 1);
}

}  // namespace
}  // namespace fovea::documents
