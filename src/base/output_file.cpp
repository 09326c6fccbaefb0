#include "base/output_file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"

namespace fovea {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path, fs::path destination, std::string_view advice)
    : path_(std::move(path)),
      destination_(std::move(destination)),
      advice_(advice),
      file_(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
  if (!file_) fail_to_write(path_, {errno, std::generic_category()}, advice_);
  size_ = size_on_disk(path_).value_or(0);
}

void OutputFile::append(std::string_view bytes) {
  check(write_all(file_.get(), bytes));
#ifdef SYNC_FILE_RANGE_WRITE
  // The disk then works while the next piece is made, and sync() finds little left to write.
  constexpr std::size_t kLargePiece = std::size_t{1} << 20;
  if (bytes.size() >= kLargePiece)
    sync_file_range(file_.get(), static_cast<off_t>(size_), std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
#endif
  size_ += bytes.size();
}

void OutputFile::clear() {
  check(ftruncate(file_.get(), 0) == 0);
  size_ = 0;
}

void OutputFile::sync() {
  check(fsync(file_.get()) == 0);
}

void OutputFile::publish() {
  sync();
  check(std::rename(path_.c_str(), destination_.c_str()) == 0);
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail_to_write(destination_, {errno, std::generic_category()}, advice_);
}

// The process id keeps apart two programs that write the same destination at once.
StagedFile::StagedFile(const fs::path& destination)
    : OutputFile(fmt::format("{}.{}.unfinished", destination.string(), getpid()), destination) {
  clear();
}

void fail_to_write(const fs::path& path, std::error_code error, std::string_view advice) {
  const bool is_full = error.value() == ENOSPC || error.value() == EDQUOT;
  const char* separator = is_full ? ", or " : "; ";
  fail("cannot write {}: {}{}{}{}", path.string(), error.message(),
       is_full ? "; free some space and try again" : "", advice.empty() ? "" : separator, advice);
}

}  // namespace fovea
