#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "documents/folder/naming.h"
#include "documents/folder/output_files.h"

namespace fovea::documents {

/// The figures of one text. All of a document's texts, in every format and with their copies, share one
/// folder, so a figure that any of them links is neither changed nor removed.
class FigureFiles {
 public:
  /// `outgoing` names a text that is about to be replaced without a backup, so its links do not count. It may
  /// be empty.
  FigureFiles(const OutputNames& names, const OutputFiles& files, std::string outgoing)
      : names_(names), files_(files), outgoing_(std::move(outgoing)) {}

  /// Names a page's figures page-N-K.png, with a digest added if a text already links a different picture by
  /// that name.
  void add(const Page& page);

  /// Relative to the text. Empty if the block has no figure.
  std::string url(const Page& page, int block) const;

  /// Copies a page's figures out of the journal.
  void write(int number, bool overwrites) const;

  /// Call it once the text is in place.
  void remove_unlinked() const;

 private:
  std::string name_for(int number, int index, const std::string& png);
  std::string path_of(const std::string& name) const { return names_.figures() + '/' + name; }
  std::set<std::string> linked_names(const std::string& left_out) const;

  const OutputNames& names_;
  const OutputFiles& files_;
  std::string outgoing_;
  std::map<int, std::map<int, std::string>> figures_;  ///< by page and block
  std::optional<std::set<std::string>> linked_;        ///< found only when a figure differs
};

}  // namespace fovea::documents
