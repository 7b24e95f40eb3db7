#include "io/csv_records.hpp"

#include <csv.h>

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include "io/file.hpp"
#include "io/text_file.hpp"

namespace gplvm::io {
namespace {

constexpr std::size_t kSliceBytes = 1 << 16;

/// Counts lines as an editor does: CR, LF and CRLF each end one.
struct LineCounter {
  Index line = 1;
  bool after_cr = false;

  void pass(char c) {
    line += c == '\r' || (c == '\n' && !after_cr) ? 1 : 0;
    after_cr = c == '\r';
  }
};

/// Overwrites the ignored lines with spaces, so that they may hold anything and still be counted.
class LineEraser {
 public:
  explicit LineEraser(std::vector<LineRange> ranges) : ranges_(std::move(ranges)) {
    std::ranges::sort(ranges_, std::greater(), &LineRange::first);
  }

  void erase(std::span<char> chunk) {
    for (char& c : chunk) {
      while (!ranges_.empty() && ranges_.back().last < counter_.line) ranges_.pop_back();
      if (ranges_.empty()) return;
      if (counter_.line >= ranges_.back().first && c != '\r' && c != '\n') c = ' ';
      counter_.pass(c);
    }
  }

 private:
  std::vector<LineRange> ranges_;  // The next one is last.
  LineCounter counter_;
};

/// Gathers libcsv's field callbacks into records.
class Parser {
 public:
  Parser(const std::filesystem::path& path, const Dialect& dialect, const RecordVisitor& visit)
      : path_(path), visit_(visit) {
    // What lies between two spaces comes as null, and is no field.
    csv_init(&csv_, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI |
                        (dialect.delimiter == ' ' ? CSV_EMPTY_IS_NULL : 0));
    csv_set_delim(&csv_, static_cast<unsigned char>(dialect.delimiter));
    if (!dialect.quotes) csv_set_quote(&csv_, '\0');
    csv_set_blk_size(&csv_, kSliceBytes);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&csv_); }

  /// Returns false once there is no more to read.
  bool feed(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); at += kSliceBytes) {
      if (!feed_slice(text.substr(at, kSliceBytes))) return false;
    }
    return true;
  }

  bool feed(std::string_view text, const LineShortcut& shortcut) {
    lines_.clear();
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      lines_.push_back(text.substr(0, end > 0 && text[end - 1] == '\r' ? end - 1 : end));
    }
    shortcut.prepare(lines_);
    bool starts_row = false;  // The first line is the rest of one from the last chunk.
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (starts_row && shortcut.take(i, record_.line)) {
        record_.line = ++counter_.line;
        continue;
      }
      const char* next = i + 1 < lines_.size() ? lines_[i + 1].data() : text.data();
      if (!feed({lines_[i].data(), next - 1}) || !feed("\n")) return false;
      starts_row = line_ended_;  // Not so inside quotes.
    }
    return feed(text);
  }

  void finish() { feed_slice({}); }

 private:
  /// An empty one marks the end of the file.
  bool feed_slice(std::string_view slice) {
    line_ended_ = false;
    if (slice.empty()) {
      csv_fini(&csv_, on_field, on_line_end, this);
    } else {
      csv_parse(&csv_, slice.data(), slice.size(), on_field, on_line_end, this);
    }
    if (error_) std::rethrow_exception(error_);
    if (stopped_) return false;
    if (csv_error(&csv_) == CSV_ENOMEM) throw std::bad_alloc();
    if (csv_error(&csv_) != CSV_SUCCESS) {
      throw QuoteError(
          fmt::format("{}: column {} has a stray or unclosed quote; a quote inside a field is "
                      "written twice, and the field is quoted. Pass --ignore-lines {} if the line "
                      "is not data",
                      line_place(path_, record_.line), record_.size() + 1, record_.line),
          record_.line);
    }
    // Whole slices are counted, so a row of exactly the limit passes.
    open_bytes_ = line_ended_ ? 0 : open_bytes_ + slice.size();
    if (open_bytes_ > kMaxLineBytes) {
      fail(line_place(path_, record_.line),
           "the row is longer than the limit of {} MiB; is a quote left open?",
           kMaxLineBytes >> 20);
    }
    return true;
  }

  /// Exceptions must not unwind through C.
  template <class Step>
  static void guarded(void* self, const Step& step) noexcept {
    Parser& parser = *static_cast<Parser*>(self);
    try {
      if (!parser.stopped_) step(parser);
    } catch (...) {
      parser.error_ = std::current_exception();
      parser.stopped_ = true;
    }
  }

  static void on_field(void* text, std::size_t size, void* self) {
    if (text == nullptr) return;
    guarded(self, [&](Parser& parser) {
      Record& record = parser.record_;
      record.text.append(static_cast<const char*>(text), size);
      record.ends.push_back(record.text.size());
    });
  }

  static void on_line_end(int terminator, void* self) {
    guarded(self, [&](Parser& parser) { parser.end_line(static_cast<char>(terminator)); });
  }

  void end_line(char terminator) {
    line_ended_ = true;
    if (record_.size() > 0) {
      stopped_ = !visit_(record_);
      const std::string& text = record_.text;
      counter_.after_cr = false;
      if (text.find('\n') != std::string::npos || text.find('\r') != std::string::npos) {
        for (const char c : text) counter_.pass(c);
        counter_.after_cr = false;
      }
    }
    counter_.pass(terminator);
    record_.line = counter_.line;
    record_.text.clear();
    record_.ends.clear();
  }

  csv_parser csv_{};
  const std::filesystem::path& path_;
  const RecordVisitor& visit_;
  Record record_;
  std::vector<std::string_view> lines_;
  LineCounter counter_;
  std::exception_ptr error_;
  std::uint64_t open_bytes_ = 0;  // Since the slice in which a line last ended.
  bool line_ended_ = false;
  bool stopped_ = false;
};

}  // namespace

void for_each_record(const std::filesystem::path& path, const Dialect& dialect,
                     const RecordVisitor& visit, const LineShortcut& shortcut) {
  TextFile file(path);
  LineEraser eraser(dialect.ignored);
  Parser parser(path, dialect, visit);
  for (std::span<char> chunk = file.next_chunk(); !chunk.empty(); chunk = file.next_chunk()) {
    eraser.erase(chunk);
    if (dialect.delimiter == ' ') {
      for (char& c : chunk) c = c == '\t' ? ' ' : c;
    }
    const std::string_view text(chunk.data(), chunk.size());
    if (!(shortcut.prepare ? parser.feed(text, shortcut) : parser.feed(text))) return;
  }
  parser.finish();
}

std::string line_place(const std::filesystem::path& path, Index line) {
  return fmt::format("{}, line {}", path.string(), line);
}

}  // namespace gplvm::io
