// Another program overwrites or truncates a model's files in place, as cp and save_pretrained do.

#include <csignal>

#include "base/mapped_file.h"
#include "fovea/convert.h"
#include "fovea/model.h"
#include "support/helpers.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;
using test::fails_with;

void overwrite_second_half(const fs::path& path) {
  const std::size_t half = fs::file_size(path) / 2;
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(half)) << std::string(half, '\x3C');
}

class ChangingFiles : public testing::Test {
 protected:
  ChangingFiles() {
    fs::copy(fs::path(FOVEA_TINY_MODELS) / "llama-text", model_);
    // So that a write shows, however coarse the file system's clock is.
    fs::last_write_time(weights_, fs::last_write_time(weights_) - std::chrono::hours(1));
  }

  static void expect_same_answers(const fs::path& name, const fs::path& file) {
    Model model = Model::load(name.string(), {.threads = 1, .device = "cpu"});
    const auto answer = [&] {
      const Prompt prompt{.messages = {{"user", {"The quick brown fox"}}}};
      return model.generate(prompt, {.max_tokens = 12, .ignore_stop_tokens = true, .use_cache = false}).text;
    };
    const auto before = answer();
    const std::size_t size = fs::file_size(file);
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary) << std::string(size, '\x3C');
    EXPECT_EQ(answer(), before);
    fs::resize_file(file, 0);
    EXPECT_EQ(answer(), before);
  }

  const test::TemporaryFolder folder_;
  const fs::path model_ = folder_.path() / "model";
  const fs::path weights_ = model_ / "model.safetensors";
};

TEST_F(ChangingFiles, LeaveALoadedFolderAsItWas) {
  expect_same_answers(model_, weights_);
}

TEST_F(ChangingFiles, LeaveALoadedGgufFileAsItWas) {
  const fs::path file = convert(model_.string(), folder_.path(), {.type = "q8_0", .threads = 1}).front();
  expect_same_answers(file, file);
}

TEST_F(ChangingFiles, FailAConversionThatIsReadingThem) {
  const auto converting = [&](const std::function<void()>& change) {
    return [&, change] {
      convert(model_.string(), folder_.path() / "out",
              {.threads = 1, .on_written = [&](const DownloadProgress&) { change(); }});
    };
  };
  EXPECT_THAT(converting([&] { overwrite_second_half(weights_); }), fails_with("changed while"));
  EXPECT_THAT(converting([&] { fs::resize_file(weights_, 0); }), fails_with("changed while"));
  EXPECT_TRUE(fs::is_empty(folder_.path() / "out"));
}

TEST_F(ChangingFiles, ReadAsZerosPastTheirNewEnd) {
  const MappedFile file(weights_);
  fs::resize_file(weights_, 0);
  EXPECT_EQ(file.bytes().back(), std::byte{0});
  EXPECT_THAT([&] { file.require_unchanged(); },
              fails_with("model.safetensors changed while it was being read"));
}

TEST_F(ChangingFiles, AreNotThoseReplacedByRenaming) {
  const MappedFile file(weights_);
  fs::rename(folder_.write("other", "other"), weights_);
  EXPECT_NO_THROW(file.require_unchanged());
}

volatile std::sig_atomic_t bus_errors_seen = 0;

TEST_F(ChangingFiles, LeaveOtherBusErrorsToTheProgram) {
  const auto own = +[](int) { bus_errors_seen = 1; };
  const auto earlier = std::signal(SIGBUS, own);
  {
    const MappedFile file(weights_);
    std::raise(SIGBUS);
  }
  EXPECT_EQ(bus_errors_seen, 1);
  EXPECT_EQ(std::signal(SIGBUS, earlier), own);
}

}  // namespace
}  // namespace fovea
