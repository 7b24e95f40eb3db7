#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

namespace fs = std::filesystem;
using Write = FileTest;

const Numbers kValues = {0.1, -1e-300, 99, 1.0 / 3, 5e-324, 99};
/// Two of the three columns, so that the stride matters.
Table sample() { return {.data = MatrixView<const double>(kValues.data(), 2, 2, 3)}; }

TEST_F(Write, BothFormatsKeepEveryBit) {
  for (const char* name : {"t.csv", "t.npy"}) {
    write_table(name, sample());
    EXPECT_EQ(numbers(read_table(name)), numbers(sample())) << name;
  }
  EXPECT_EQ(files_here(), 2);
}

TEST_F(Write, NpyKeepsTheTypeAndAlignsTheValues) {
  const std::vector<float> values = {1, 2};
  write_table("t.npy", {.data = MatrixView<const float>(values.data(), 1, 2)});
  EXPECT_TRUE(mentions(contents("t.npy"), {"'descr': '<f4'", "'shape': (1, 2)"}));
  EXPECT_EQ(fs::file_size("t.npy") % 64, 8U);
}

TEST_F(Write, CsvCarriesNamesAndLabels) {
  Table table = sample();
  table.column_names = {"a,b", "c"};
  table.labels = {{"", {"16", " \"é\"\n"}}};
  write_table("t.csv", table);
  const Table back = read_table("t.csv");
  EXPECT_EQ(back.column_names, table.column_names);
  EXPECT_EQ(back.labels, table.labels);
}

TEST_F(Write, TextIsNeverAFormula) {
  Table table = sample();
  table.labels = {{"=n", {"@x", "-1"}}, {"m", {"+a", "\t-2+3"}}};
  write_table("t.csv", table);
  EXPECT_TRUE(mentions(contents("t.csv"), {"\"'=n\"", "\"'@x\"", "\"-1\"", "'+a", "'\t-2+3"}));
  EXPECT_EQ(read_table("t.csv", {.columns = {.labels = {"1:2"}}}).labels, table.labels);
}

TEST_F(Write, BadArgumentsWriteNothing) {
  EXPECT_TRUE(mentions(refusal([] { write_table("t.txt", sample()); }), {"t.txt", ".csv or .npy"}));
  Table table = sample();
  table.labels = {{"short", {"x"}}};
  EXPECT_THROW(write_table("t.csv", table), InvalidArgument);
  EXPECT_EQ(files_here(), 0);
}

TEST_F(Write, BlocksGiveTheSameFileAndOnlyOnCommit) {
  Table table = sample();
  table.labels = {{"id", {"x", "y"}}};
  const auto view = std::get<MatrixView<const double>>(table.dense());
  for (const std::string extension : {".csv", ".npy"}) {
    write_table("whole" + extension, table);
    TableWriter writer(put("blocks" + extension, "old"), {2, 2, {}, table.labels});
    writer.append(view.row_range(0, 1));
    EXPECT_THROW(writer.append(view), InvalidArgument);
    EXPECT_THROW(writer.append(MatrixView<const float>(nullptr, 0, 2)), InvalidArgument);
    writer.append(view.row_range(1, 1));
    EXPECT_EQ(contents("blocks" + extension), "old");
    writer.commit();
    EXPECT_EQ(contents("blocks" + extension), contents("whole" + extension));
    EXPECT_THROW(writer.commit(), InvalidArgument);
  }
  EXPECT_THROW(TableWriter("short.csv", {2, 2}).commit(), InvalidArgument);
  EXPECT_EQ(files_here(), 4);
}

/// Runs `work` in a child process, and returns its wait status.
template <class Work>
int in_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(Write, WhatAKilledWriterLeftIsRemovedButNotALiveOnes) {
  TableWriter live("t.csv", {2, 2});
  in_child([] {
    const TableWriter killed("t.csv", {2, 2});
    return raise(SIGKILL);
  });
  EXPECT_EQ(files_here(), 2);
  write_table("t.csv", sample());
  live.append(sample().dense());
  live.commit();
  EXPECT_EQ(files_here(), 1);
}

TEST_F(Write, AFullDiskLeavesThePreviousFilesIntact) {
  constexpr int kNoMount = 77;
  const Model old = load_model(GPLVM_FIXTURE_DIR "/model_v1.npz");
  fs::create_directory("disk");
  const int status = in_child([&] {
    // A small file system that only this process sees.
    const std::string user = "0 " + std::to_string(getuid()) + " 1";
    const std::string group = "0 " + std::to_string(getgid()) + " 1";
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return kNoMount;
    put("/proc/self/uid_map", user);
    put("/proc/self/setgroups", "deny");
    put("/proc/self/gid_map", group);
    if (mount("tmpfs", "disk", "tmpfs", 0, "size=64k") != 0) return kNoMount;
    fs::current_path("disk");

    save_model("m.npz", old);
    write_table("t.csv", sample());
    Model large = old;
    large.elbo_trace.resize(10000, 1.0 / 3);
    const Table table{MatrixView<const double>(large.elbo_trace.data(), 5000, 2)};
    for (const int filler_bytes : {0, 1 << 16}) {
      put("filler", std::string(filler_bytes, 'x'));
      EXPECT_TRUE(mentions(refusal([&] { save_model("m.npz", large); }), {"m.npz", "No space"}));
      EXPECT_TRUE(mentions(refusal([&] { write_table("t.csv", table); }), {"cannot be written"}));
      EXPECT_TRUE(load_model("m.npz") == old);
      EXPECT_EQ(numbers(read_table("t.csv")), numbers(sample()));
    }
    EXPECT_EQ(files_here(), 3);
    std::fflush(stdout);
    return HasFailure() ? 1 : 0;
  });
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoMount) {
    GTEST_SKIP() << "this machine does not let a process mount a file system of its own";
  }
  EXPECT_EQ(status, 0);
}

TEST_F(Write, ReplacingKeepsLinksAndPermissions) {
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(put("real.csv", "old"), owner_only);
  fs::create_symlink("real.csv", "link.csv");
  write_table("link.csv", sample());
  EXPECT_TRUE(fs::is_symlink("link.csv"));
  EXPECT_EQ(read_table("real.csv").rows(), 2);
  EXPECT_EQ(fs::status("real.csv").permissions(), owner_only);
}

TEST_F(Write, CheckWritableExplainsAndLeavesNothing) {
  check_writable("new.npz");
  EXPECT_EQ(files_here(), 0);
  EXPECT_TRUE(mentions(refusal([] { check_writable("no/m.npz"); }), {"no/m.npz", "No such"}));
  fs::create_directory("folder");
  EXPECT_TRUE(mentions(refusal([] { check_writable("folder"); }), {"is a folder"}));
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  EXPECT_TRUE(mentions(refusal([] { check_writable("pipe"); }), {"not a regular file"}));
}

}  // namespace
}  // namespace gplvm::test
