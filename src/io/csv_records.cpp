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
    csv_set_blk_size(&csv_, TextFile::kChunkBytes);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&csv_); }

  /// An empty chunk marks the end of the file. Returns false once there is no more to read.
  bool feed(std::span<const char> chunk) {
    if (chunk.empty()) {
      csv_fini(&csv_, on_field, on_line_end, this);
    } else {
      csv_parse(&csv_, chunk.data(), chunk.size(), on_field, on_line_end, this);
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
    // Whole chunks are counted, so a row of exactly the limit passes.
    open_bytes_ = std::exchange(line_ended_, false) ? 0 : open_bytes_ + chunk.size();
    if (open_bytes_ > kMaxLineBytes) {
      fail(line_place(path_, record_.line),
           "the row is longer than the limit of {} MiB; is a quote left open?",
           kMaxLineBytes >> 20);
    }
    return !chunk.empty();
  }

 private:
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
  LineCounter counter_;
  std::exception_ptr error_;
  std::uint64_t open_bytes_ = 0;  // Since the chunk in which a line last ended.
  bool line_ended_ = false;
  bool stopped_ = false;
};

}  // namespace

void for_each_record(const std::filesystem::path& path, const Dialect& dialect,
                     const RecordVisitor& visit) {
  TextFile file(path);
  LineEraser eraser(dialect.ignored);
  Parser parser(path, dialect, visit);
  std::span<char> chunk;
  do {
    chunk = file.next_chunk();
    eraser.erase(chunk);
    if (dialect.delimiter == ' ') std::ranges::replace(chunk, '\t', ' ');
  } while (parser.feed(chunk));
}

std::string line_place(const std::filesystem::path& path, Index line) {
  return fmt::format("{}, line {}", path.string(), line);
}

}  // namespace gplvm::io
