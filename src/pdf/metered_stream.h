#pragma once

#include <Stream.h>

#include <cstdint>

namespace fovea::pdf {

/// Passes a picture's decoded bytes on, and counts those that were asked for and never came. Poppler silently
/// pads them.
class MeteredStream final : public Stream {
 public:
  explicit MeteredStream(Stream& source) : source_(source) {}

  /// Allows 1% to be missing, since some PDFs end a valid picture a row early.
  bool is_cut_off() const { return 100 * missing_ > wanted_; }

  int getChar() override {
    unsigned char byte = 0;
    return getChars(1, &byte) == 1 ? byte : EOF;
  }

  StreamKind getKind() const override { return source_.getKind(); }
  void reset() override { source_.reset(); }
  void close() override { source_.close(); }
  int lookChar() override { return source_.lookChar(); }
  int getUnfilteredChar() override { return source_.getUnfilteredChar(); }
  void unfilteredReset() override { source_.unfilteredReset(); }
  Goffset getPos() override { return source_.getPos(); }
  void setPos(Goffset position, int direction) override { source_.setPos(position, direction); }
  bool isBinary(bool last) const override { return source_.isBinary(last); }
  BaseStream* getBaseStream() override { return source_.getBaseStream(); }
  Stream* getUndecodedStream() override { return source_.getUndecodedStream(); }
  Dict* getDict() override { return source_.getDict(); }
  Object* getDictObject() override { return source_.getDictObject(); }

 private:
  bool hasGetChars() override { return true; }

  int getChars(int count, unsigned char* buffer) override {
    const int given = source_.doGetChars(count, buffer);
    wanted_ += count;
    missing_ += count - given;
    return given;
  }

  Stream& source_;
  std::int64_t wanted_ = 0;
  std::int64_t missing_ = 0;
};

}  // namespace fovea::pdf
