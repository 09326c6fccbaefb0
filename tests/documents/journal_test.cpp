#include <gmock/gmock.h>

#include "documents/folder/disk.h"
#include "documents/folder/document_run.h"
#include "documents/folder/journal.h"
#include "documents/folder/output_files.h"
#include "documents/folder/run_progress.h"
#include "support/helpers.h"

namespace fovea::documents {
namespace {

TEST(Journal, ReadsAFrozenSampleOfVersion1) {
  const test::TemporaryFolder folder;
  std::filesystem::copy(test::data_path("documents/journal-1"), folder.path() / ".fovea",
                        std::filesystem::copy_options::recursive);
  const std::optional<Journal> journal = Journal::try_open(folder.path(), "a.pdf", 2);
  ASSERT_TRUE(journal);
  EXPECT_FALSE(journal->find(1));
  EXPECT_THAT(journal->output_digests("a.md"), testing::ElementsAre(std::string(64, 'd')));
  EXPECT_THAT(journal->output_digests("a.figures/page-2-1.png"),
              testing::ElementsAre(std::string(64, 'e'), std::string(64, 'f')));

  const std::optional<JournalEntry> entry = journal->find(2);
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
  EXPECT_THAT([&] { write_whole(path, folder.path() / "a.tmp", failing); }, test::fails_with("broken off"));
  EXPECT_EQ(read_whole(path), "old");
  EXPECT_THAT(names_in(folder.path()), testing::ElementsAre("a.md"));
}

TEST(OutputFiles, StillTellEditsFromTheirOwnWorkAfterAFailedWrite) {
  const test::TemporaryFolder folder;
  const Journal journal = Journal::try_open(folder.path(), "a.pdf", 1).value();
  const OutputFiles files{folder.path(), journal, "a.pdf"};
  const auto holding = [](const char* text) -> Contents { return [=](const TextSink& sink) { sink(text); }; };
  for (const char* name : {"edited.md", "untouched.md"}) {
    files.write(name, holding("old"));
    const Contents failing = [&](const TextSink& sink) {
      sink("new");
      if (std::filesystem::exists(journal.temporary())) throw Error("disk full");
    };
    EXPECT_THAT([&] { files.write(name, failing); }, test::fails_with("disk full"));
  }
  folder.write("edited.md", "corrected");
  EXPECT_THAT([&] { files.write("edited.md", holding("new")); }, test::fails_with("was edited"));
  EXPECT_EQ(read_whole(folder.path() / "edited.md"), "corrected");
  files.write("untouched.md", holding("new"));
  EXPECT_EQ(read_whole(folder.path() / "untouched.md"), "new");
}

TEST(DocumentFailure, MayBeWantOfMemory) {
  EXPECT_EQ(failure_of({.path = "a.pdf"}, [] { throw std::bad_alloc(); }), "a.pdf: out of memory");
}

TEST(RunProgress, MovesWithinAPageAndNeverBack) {
  RunProgress progress(2);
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
