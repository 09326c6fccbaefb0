// The PDF renderer as a process.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "documents/pdf_files.h"
#include "support/helpers.h"

namespace fovea::documents::source_test {
namespace {

using namespace std::literals;
using test::fails_with;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string process_file(pid_t id, const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", id, name)).rdbuf();
  return text.str();
}

/// A process's state and its parent. A zombie's state is Z, and that of one that is gone is empty.
std::pair<std::string, pid_t> process_state(pid_t id) {
  const std::string line = process_file(id, "stat");
  std::pair<std::string, pid_t> state;
  std::istringstream(line.substr(line.rfind(')') + 1)) >> state.first >> state.second;
  return state;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t id = std::atoi(entry.path().filename().c_str());
    if (id > 0 && process_state(id).second == parent) children.push_back(id);
  }
  return children;
}

pid_t await_child_of(pid_t parent) {
  for (;; std::this_thread::sleep_for(5ms)) {
    if (const std::vector<pid_t> children = children_of(parent); !children.empty()) return children.front();
  }
}

void await_end_of(pid_t id) {
  while (!process_state(id).first.empty() && process_state(id).first != "Z") std::this_thread::sleep_for(5ms);
}

/// Page 1 is plain, and page 2 would take hours.
std::string pdf_with_an_endless_page() {
  const auto repeated = [](const std::string& operation) {
    std::string content;
    for (int i = 0; i < 50'000; ++i) content += operation;
    return content;
  };
  return pdf({{kRedBottomLeft}, {repeated("/I Do ")}},
             {pdf_stream("/Subtype /Form /BBox [0 0 200 100]", repeated("0 0 200 100 re f "))});
}

void expect_first_page(const Document& document) {
  EXPECT_THAT(colour_at(document.page(1, 200, {}).pixels, 5, 95), ElementsAre(255, 0, 0));
}

TEST(PdfRenderer, OpensADocumentOnceAndEndsWithIt) {
  std::optional<Document> owner = opened(pdf({{kRedBottomLeft}, {""}}));
  const Document& document = owner.value();
  const std::vector<pid_t> renderers = children_of(getpid());
  ASSERT_EQ(renderers.size(), 1U);
  expect_first_page(document);
  document.text_layer(2, {});
  EXPECT_EQ(children_of(getpid()), renderers);
  owner.reset();
  EXPECT_THAT(children_of(getpid()), IsEmpty());
}

TEST(PdfRenderer, IsKeptForOnlyAFewDocuments) {
  std::vector<Document> documents;
  while (documents.size() < 10) documents.push_back(opened(pdf({{kRedBottomLeft}})));
  expect_first_page(documents.back());
  EXPECT_EQ(children_of(getpid()).size(), 8U);
}

TEST(PdfRenderer, GetsNoSecretAndNoDescriptorAndIsLimited) {
  const int held = fcntl(STDERR_FILENO, F_DUPFD, 100);
  setenv("SOME_API_KEY", "sesame", 1);
  const auto document = opened(pdf({{""}}), {.password = "sesame", .memory_limit = 512 << 20});
  unsetenv("SOME_API_KEY");
  close(held);
  const pid_t renderer = await_child_of(getpid());
  EXPECT_THAT(process_file(renderer, "cmdline"), AllOf(HasSubstr("fovea-pdf"), Not(HasSubstr("sesame"))));
  EXPECT_EQ(process_file(renderer, "environ"), "");
  EXPECT_FALSE(std::filesystem::is_symlink(fmt::format("/proc/{}/fd/{}", renderer, held)));
  EXPECT_NE(getpgid(renderer), getpgrp());
  for (const char* limit :
       {"core file size +0 +0 ", "address space +536870912 +536870912 ", "cpu time +6[0-9] "})
    EXPECT_THAT(process_file(renderer, "limits"), testing::ContainsRegex(limit));
}

TEST(PdfRenderer, APageThatHangsOrCrashesCostsOnlyItself) {
  const auto document = opened(pdf_with_an_endless_page(), {.time_limit = 600s});
  const pid_t renderer = await_child_of(getpid());
  auto second = std::async(std::launch::async, [&] { document.page(2, 400, {}); });
  const pid_t worker = await_child_of(renderer);
  expect_first_page(document);
  kill(worker, SIGBUS);
  EXPECT_THAT([&] { second.get(); }, fails_with(fmt::format("crashed (signal {})", SIGBUS)));
  expect_first_page(document);
  EXPECT_THAT(children_of(getpid()), ElementsAre(renderer));
}

TEST(PdfRenderer, EndsAPageThatIsOutOfTimeOrNoLongerWanted) {
  EXPECT_THAT([] { opened(pdf_with_an_endless_page(), {.time_limit = 1s}).page(2, 400, {}); },
              fails_with("out of time (its limit is 1 s)"));

  const auto document = opened(pdf_with_an_endless_page(), {.time_limit = 600s});
  std::jthread second(
      [&](const std::stop_token& stop) { EXPECT_THROW(document.page(2, 400, stop), Cancelled); });
  const pid_t worker = await_child_of(await_child_of(getpid()));
  second.request_stop();
  await_end_of(worker);
  expect_first_page(document);
}

TEST(PdfRenderer, IsStartedAgainIfItDies) {
  const auto document = opened(pdf({{kRedBottomLeft}}));
  kill(await_child_of(getpid()), SIGKILL);
  expect_first_page(document);
  expect_first_page(document);
  EXPECT_EQ(children_of(getpid()).size(), 1U);
}

TEST(PdfRenderer, EndsWhenWeAreKilled) {
  std::array<int, 2> is_open{};
  ASSERT_EQ(pipe(is_open.data()), 0);
  const pid_t parent = fork();
  ASSERT_GE(parent, 0);
  if (parent == 0) {
    const auto document = opened(pdf_with_an_endless_page(), {.time_limit = 600s});
    close(is_open[1]);
    document.page(2, 400, {});
    _exit(0);
  }
  close(is_open[1]);
  char nothing = 0;
  EXPECT_EQ(read(is_open[0], &nothing, 1), 0);
  close(is_open[0]);
  const pid_t renderer = await_child_of(parent), worker = await_child_of(renderer);
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  await_end_of(renderer);
  await_end_of(worker);
}

TEST(PdfRenderer, IsNamedIfItIsMissingOrBroken) {
  const test::TemporaryFolder folder;
  setenv("FOVEA_PDF_RENDERER", (folder.path() / "renderer").c_str(), 1);
  EXPECT_THAT([] { opened("%PDF-"); }, fails_with("/renderer, which renders PDFs"));
  chmod(folder.write("renderer", "#!/bin/sh\nkill -s SEGV $$").c_str(), 0700);
  EXPECT_THAT([] { opened("%PDF-"); }, fails_with("crashed (signal 11)"));
  unsetenv("FOVEA_PDF_RENDERER");
}

}  // namespace
}  // namespace fovea::documents::source_test
