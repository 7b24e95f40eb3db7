#include "io/csv_records.hpp"

#include <csv.h>

#include <algorithm>
#include <exception>

#include "io/file.hpp"

namespace gplvm::io {
namespace {

constexpr std::size_t kChunkBytes = 1 << 16;

/// Gathers libcsv's field callbacks into records, and counts lines.
class Parser {
 public:
  Parser(char delimiter, const RecordVisitor& visit) : visit_(visit) {
    csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&csv_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&csv_, kChunkBytes);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&csv_); }

  /// An empty chunk marks the end of the file. Returns false if the quoting is broken.
  bool feed(std::string_view chunk) {
    if (chunk.empty()) {
      csv_fini(&csv_, on_field, on_line_end, this);
    } else {
      csv_parse(&csv_, chunk.data(), chunk.size(), on_field, on_line_end, this);
    }
    if (error_) std::rethrow_exception(error_);
    if (csv_error(&csv_) == CSV_ENOMEM) throw std::bad_alloc();
    return stopped_ || csv_error(&csv_) == CSV_SUCCESS;
  }

  bool stopped() const { return stopped_; }
  const Record& partial_record() const { return record_; }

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
    guarded(self, [&](Parser& parser) {
      Record& record = parser.record_;
      record.text.append(static_cast<const char*>(text), size);
      record.ends.push_back(record.text.size());
    });
  }

  static void on_line_end(int terminator, void* self) {
    guarded(self, [&](Parser& parser) { parser.end_line(terminator); });
  }

  void end_line(int terminator) {
    const bool rest_of_crlf = after_cr_ && terminator == '\n' && record_.size() == 0;
    after_cr_ = terminator == '\r';
    if (rest_of_crlf) return;
    if (!record_.text.empty()) stopped_ = !visit_(record_);
    record_.line += 1 + std::ranges::count(record_.text, '\n');
    record_.text.clear();
    record_.ends.clear();
  }

  csv_parser csv_{};
  const RecordVisitor& visit_;
  Record record_;
  std::exception_ptr error_;
  bool after_cr_ = false;
  bool stopped_ = false;
};

}  // namespace

void for_each_record(const std::filesystem::path& path, char delimiter,
                     const RecordVisitor& visit) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  InputFile file(path);
  Parser parser(delimiter, visit);
  std::string chunk = file.read(kChunkBytes);
  if (chunk.starts_with(kByteOrderMark)) chunk.erase(0, kByteOrderMark.size());
  for (;; chunk = file.read(kChunkBytes)) {
    if (!parser.feed(chunk)) {
      const Record& record = parser.partial_record();
      fail(line_place(path, record.line),
           "column {} has a stray or unclosed quote; a quote inside a field is written twice, "
           "and the field is quoted",
           record.size() + 1);
    }
    if (chunk.empty() || parser.stopped()) return;
  }
}

std::string line_place(const std::filesystem::path& path, Index line) {
  return fmt::format("{}, line {}", path.string(), line);
}

}  // namespace gplvm::io
