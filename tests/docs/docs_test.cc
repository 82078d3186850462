// Holds the manual to the code: its snippets are compiled, and its links lead somewhere.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

/// The file's lines without their indentation, each between two newlines.
std::string unindented(const fs::path& path) {
  std::string text = "\n";
  std::ifstream in(path);
  for (std::string line; std::getline(in, line);) {
    text += line.erase(0, line.find_first_not_of(' ')) + '\n';
  }
  return text;
}

std::vector<fs::path> files_in(const char* folder, std::initializer_list<const char*> extensions) {
  std::vector<fs::path> found;
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(FERRY_SOURCE_DIR) / folder)) {
    if (std::ranges::count(extensions, entry.path().extension().string()) != 0)
      found.push_back(entry.path());
  }
  return found;
}

std::vector<fs::path> pages() {
  std::vector<fs::path> all = files_in("docs", {".md"});
  std::ranges::copy(files_in("examples", {".md"}), std::back_inserter(all));
  for (const char* name : {"README.md", "CONTRIBUTING.md", "CHANGELOG.md"}) {
    all.push_back(fs::path(FERRY_SOURCE_DIR) / name);
  }
  return all;
}

/// Every stretch of `text` between `open` and the next `close`.
std::vector<std::string> between(const std::string& text, const std::string& open,
                                 const std::string& close) {
  std::vector<std::string> found;
  for (std::size_t at = text.find(open); at != std::string::npos; at = text.find(open, at)) {
    at += open.size();
    found.push_back(text.substr(at, text.find(close, at) - at));
  }
  return found;
}

bool has_heading(const fs::path& page, const std::string& anchor) {
  return std::ranges::any_of(
      between(unindented(page), "\n#", "\n"), [&](const std::string& heading) {
        std::string slug;
        for (const unsigned char letter : heading.substr(heading.find(' ') + 1)) {
          if (std::isalnum(letter) != 0 || letter == '_')
            slug += static_cast<char>(std::tolower(letter));
          if (letter == ' ' || letter == '-') slug += '-';
        }
        return slug == anchor;
      });
}

TEST(Manual, EverySnippetIsPartOfAnExample) {
  std::string examples;
  for (const fs::path& path : files_in("examples", {".c", ".cc", ".h", ".hip"}))
    examples += unindented(path);
  int snippets = 0;
  for (const fs::path& page : pages()) {
    for (const char* fence : {"\n```cpp\n", "\n```c\n"}) {
      for (const std::string& snippet : between(unindented(page), fence, "```")) {
        ++snippets;
        EXPECT_NE(examples.find('\n' + snippet), std::string::npos) << page << ":\n" << snippet;
      }
    }
  }
  EXPECT_GT(snippets, 0);
}

TEST(Manual, EveryLinkLeadsSomewhere) {
  for (const fs::path& page : pages()) {
    for (const std::string& link : between(unindented(page), "](", ")")) {
      if (link.starts_with("https://") || link.find(' ') != std::string::npos) continue;
      const std::size_t hash = link.find('#');
      const fs::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
      EXPECT_TRUE(fs::exists(target)) << page << ": " << link;
      EXPECT_TRUE(hash == std::string::npos || has_heading(target, link.substr(hash + 1)))
          << page << ": " << link;
    }
  }
}

}  // namespace
