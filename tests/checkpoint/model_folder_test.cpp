#include "hub/model_source.h"

#include "checkpoint/scripted_server.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::ElementsAre;
using testing::Pair;

auto opening(const std::string& model, ModelFiles files = ModelFiles::all) {
  return [=] { find_folder(model, files); };
}

/// Offline, with a cache of its own.
class ModelFolderTest : public testing::Test {
 protected:
  ModelFolderTest() {
    setenv("HF_HUB_CACHE", cache_.path().c_str(), 1);
    setenv("HF_HUB_OFFLINE", "1", 1);
    folder_.write("config.json", R"({"model_type": "tiny"})");
  }
  ~ModelFolderTest() override {
    for (const char* name : {"HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"}) unsetenv(name);
  }

  ModelFolder open() const { return find_folder(folder_.path(), ModelFiles::all); }

  test::TemporaryFolder folder_;
  test::TemporaryFolder cache_;
};

TEST_F(ModelFolderTest, ReadsSettings) {
  EXPECT_EQ(open().path(), folder_.path());
  EXPECT_EQ(open().config("config.json").get<std::string>("model_type"), "tiny");
  EXPECT_THAT([&] { open().config("other.json"); }, fails_with("other.json: No such file"));
  EXPECT_THAT([&] { open().optional_config("other.json").size("n"); },
              fails_with("other.json: n is missing"));
  folder_.write("other.json", "{");
  EXPECT_THAT([&] { open().optional_config("other.json"); }, fails_with("other.json is not valid JSON"));
}

TEST_F(ModelFolderTest, PrefersTheProcessorsTemplate) {
  EXPECT_EQ(open().chat_template(), std::nullopt);
  folder_.write("tokenizer_config.json", R"({"chat_template": "third"})");
  EXPECT_EQ(open().chat_template(), "third");
  folder_.write("chat_template.jinja", "second\n");
  EXPECT_EQ(open().chat_template(), "second\n");
  folder_.write("chat_template.json", R"({"chat_template": "first"})");
  EXPECT_EQ(open().chat_template(), "first");
}

TEST_F(ModelFolderTest, DropsAByteOrderMark) {
  folder_.write("chat_template.jinja", "\xEF\xBB\xBF{{ messages }}");
  EXPECT_EQ(open().chat_template(), "{{ messages }}");
  folder_.write("chat_template.json", "\xEF\xBB\xBF{\r\n\"chat_template\": \"text\"}\r\n");
  EXPECT_EQ(open().chat_template(), "text");
}

TEST_F(ModelFolderTest, TakesTheDefaultOfNamedTemplates) {
  folder_.write(
      "tokenizer_config.json",
      R"({"chat_template": [{"name": "tools", "template": "a"}, {"name": "default", "template": "b"}]})");
  EXPECT_EQ(open().chat_template(), "b");
}

TEST_F(ModelFolderTest, MergesSpecialTokens) {
  folder_.write("tokenizer_config.json",
                R"({"bos_token": "<s>", "pad_token": null, "add_bos_token": true, "side": "left"})");
  folder_.write("special_tokens_map.json", R"({"bos_token": "old", "eos_token": {"content": "</s>"}})");
  EXPECT_THAT(open().special_tokens(), ElementsAre(Pair("bos_token", "<s>"), Pair("eos_token", "</s>")));
}

TEST_F(ModelFolderTest, ExplainsAWrongPath) {
  EXPECT_THAT(opening(folder_.path() / "typo"), fails_with("there is no folder"));
  EXPECT_THAT(opening("./typo"), fails_with("there is no folder ./typo"));
  EXPECT_THAT(opening(folder_.path() / "config.json"), fails_with("is a file; give the folder"));
  EXPECT_THAT(opening(cache_.path()), fails_with("has no config.json"));
  EXPECT_THAT(opening(cache_.write("model.gguf", "GGUF")), fails_with("is a file"));
  EXPECT_THAT(opening(cache_.path()), fails_with("holds GGUF files"));
}

TEST_F(ModelFolderTest, ExplainsAMalformedName) {
  for (const char* name :
       {"", "tiny", "a/b/c", "a/", "a/..", "a--b/c", "a/b c", "a/b\n", "a/b@", "a/b@../c", "https://a/b"}) {
    EXPECT_THAT(opening(name), fails_with("OWNER/NAME[@REVISION]")) << name;
  }
}

TEST_F(ModelFolderTest, UsesACachedModelAsFarAsItIsThere) {
  const std::string commit(40, 'a');
  const std::string snapshot = "models--acme--tiny/snapshots/" + commit;
  cache_.write("models--acme--tiny/refs/main", commit);
  EXPECT_THAT(opening("acme/tiny", ModelFiles::configuration), fails_with("offline mode (HF_HUB_OFFLINE)"));

  cache_.write(snapshot + "/config.json", "{}");
  EXPECT_EQ(find_folder("acme/tiny", ModelFiles::configuration).path(), cache_.path() / snapshot);
  for (const char* file : {"/model.safetensors", "/tokenizer.json"}) {
    EXPECT_THAT(opening("acme/tiny"), fails_with("only partly in the cache"));
    cache_.write(snapshot + file, "");
  }
  EXPECT_EQ(find_folder("acme/tiny", ModelFiles::all).path(), cache_.path() / snapshot);
  EXPECT_EQ(find_folder("acme/tiny@" + commit, ModelFiles::all).path(), cache_.path() / snapshot);
}

TEST_F(ModelFolderTest, DownloadsTheConfigurationAloneAndOnce) {
  const std::string listing =
      R"({"siblings": [{"rfilename": "config.json"}, {"rfilename": "model.safetensors"}], )";
  const std::string etag = "ETag: 9e26dfeeb6e641a33dae4961196235bdb965b21b\r\n";  // git's id for "{}"
  const test::ScriptedServer hub({test::reply(200, listing + R"("sha": ")" + std::string(40, 'a') + "\"}"),
                                  test::reply(200, "{}", etag), test::reply(200, "{}")});
  setenv("HF_ENDPOINT", hub.url().c_str(), 1);
  setenv("HF_HUB_OFFLINE", "0", 1);
  std::vector<std::string> reports;
  const DownloadOptions options{.on_progress = [&](const DownloadProgress& progress) {
    reports.push_back(fmt::format("{} {}/{}", progress.file, progress.done_bytes, progress.total_bytes));
  }};

  const ModelFolder first = find_folder("acme/tiny", ModelFiles::configuration, options);
  EXPECT_EQ(find_folder("acme/tiny", ModelFiles::configuration, options).path(), first.path());
  EXPECT_THAT(reports, ElementsAre("config.json 0/2", "config.json 2/2"));
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_THAT(opening("acme/tiny"), fails_with("only partly in the cache"));
}

}  // namespace
}  // namespace fovea
