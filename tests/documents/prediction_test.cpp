#include "documents/prediction.h"

#include <gtest/gtest.h>

namespace fovea::documents {
namespace {

TEST(Prediction, RunsOnAsAModelWrites) {
  EXPECT_EQ(prediction_from(" The ﬁrst “pack-\nages”\t don’t\n\nre\u00AD\nturn\u00A0–1.\n"),
            "The first \"packages\" don't return -1.");
}

TEST(Prediction, KeepsHyphensThatBreakNoWord) {
  EXPECT_EQ(prediction_from("non-\nASCII, UTF-\n8 and a -\nb"), "non-ASCII, UTF-8 and a - b");
}

TEST(Prediction, IsUtf8WhateverItIsGiven) {
  EXPECT_EQ(prediction_from("a\xff"), "a\uFFFD");
  EXPECT_TRUE(prediction_from(std::string(99'999, 'a') + "é").ends_with("a\uFFFD"));
  EXPECT_EQ(prediction_from(""), "");
}

}  // namespace
}  // namespace fovea::documents
