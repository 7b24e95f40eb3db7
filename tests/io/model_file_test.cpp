#include <sys/resource.h>
#include <zip.h>

#include <cmath>
#include <csignal>
#include <cstdint>

#include "gplvm/fit.hpp"
#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

using ModelFile = FileTest;

Model sample() {
  double next = 0;
  const auto fill = [&](Index rows, Index cols) {
    Matrix matrix(rows, cols);
    for (double& value : matrix.values) value = (next += 1.0 / 7);
    return matrix;
  };
  return {.latent_mean = fill(3, 2),
          .latent_variance = fill(3, 2),
          .inducing = fill(4, 2),
          .kernel = {"rbf", {0.3, 1e5}, {2.5}},
          .jitter = 1e-7,
          .noise_variance = {0.1, 0.2},
          .offset = {-1, 1e-310},
          .scale = {3, 4},
          .inducing_mean = fill(2, 4),
          .basis = fill(4, 4),
          .spectrum = fill(1, 4),
          .elbo = -12.75,
          .elbo_trace = {-99, -12.75},
          .observed = {2, {0, 1, 1, 3}, {1, 0, 1}, {0.5, -3, 4.25}},
          .column_names = {"a", "größe 🙂"},
          .labels = {{"", {"1", "32 TE", ""}}, {"b/c", {"", "", ""}}}};
}

std::string load_error(const std::string& name) {
  return refusal([&] { load_model(name); });
}

/// Saves the sample as m.npz, with `edit` applied to the bytes of one entry. Empty removes it.
template <class Edit>
std::string edited(const std::string& array, const Edit& edit) {
  save_model("m.npz", sample());
  zip_t* archive = zip_open("m.npz", 0, nullptr);
  const zip_int64_t index = zip_name_locate(archive, (array + ".npy").c_str(), 0);
  std::string bytes(4096, '\0');
  zip_file_t* file = zip_fopen_index(archive, index, 0);
  bytes.resize(zip_fread(file, bytes.data(), bytes.size()));
  zip_fclose(file);
  edit(bytes);
  if (bytes.empty()) {
    zip_delete(archive, index);
  } else {
    zip_file_replace(archive, index, zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, ZIP_CM_DEFLATE, 0);
  }
  EXPECT_EQ(zip_close(archive), 0);
  return "m.npz";
}

TEST_F(ModelFile, RoundTripIsExact) {
  Model model = sample();
  save_model("m.npz", model);
  EXPECT_TRUE(load_model("m.npz") == model);
  model.basis = model.spectrum = {};
  model.covariances = Matrix(1, 10);
  model.covariances.values = {1, 0.1, 1, 0, 0, 1, 0, 0, 0.2, 1};
  model.covariance_of = {0, 0};
  for (const double not_a_float : {0.1, 1e300}) {
    model.observed.values[0] = not_a_float;
    save_model("m.npz", model);
    EXPECT_TRUE(load_model("m.npz") == model);
  }
  model.observed = {};
  model.labels.clear();
  model.column_names.clear();
  model.elbo_trace.clear();
  save_model("m.npz", model);
  EXPECT_TRUE(load_model("m.npz") == model);
  EXPECT_EQ(files_here(), 1);
}

TEST_F(ModelFile, BytesDependOnTheModelAlone) {
  save_model("a.npz", sample());
  setenv("TZ", "XXX-13", 1);
  save_model("b.npz", sample());
  unsetenv("TZ");
  EXPECT_TRUE(contents("a.npz") == contents("b.npz"));
  EXPECT_EQ(contents("a.npz").substr(10, 4), std::string("\0\x60\x21\0", 4));  // 1980-01-01 12:00
}

TEST_F(ModelFile, ReadsCompressedEntries) {
  EXPECT_TRUE(load_model(edited("inducing", [](std::string&) {})) == sample());
}

TEST_F(ModelFile, ForeignNewerAndInconsistentFilesAreExplained) {
  const auto remove = [](std::string& bytes) { bytes.clear(); };
  EXPECT_TRUE(mentions(load_error(put("t.npz", "a,b\n1,2\n")), {"t.npz", "not a .npz"}));
  EXPECT_TRUE(mentions(load_error(edited("gplvm_format_version", remove)), {"not a gplvm model"}));
  EXPECT_TRUE(mentions(load_error(edited("scale", remove)), {"m.npz", "scale is missing"}));
  const auto version_2 = [](std::string& bytes) { bytes[bytes.size() - 8] = 2; };
  EXPECT_TRUE(
      mentions(load_error(edited("gplvm_format_version", version_2)), {"version 2", "newer"}));
  const auto shorten = [](std::string& bytes) {
    bytes.replace(bytes.find("(2,)"), 4, "(1,)").resize(bytes.size() - 8);
  };
  EXPECT_TRUE(mentions(load_error(edited("lengthscale", shorten)), {"m.npz", "lengthscale"}));
  const auto huge = [](std::string& bytes) { bytes.back() = 0x7F; };
  const auto negative = [](std::string& bytes) { bytes.back() = '\xFF'; };
  EXPECT_TRUE(mentions(load_error(edited("observed_row_starts", negative)),
                       {"observed_row_starts", "not an index"}));
  for (const std::string array : {"observed_row_starts", "observed_columns", "observed_width"}) {
    EXPECT_TRUE(mentions(load_error(edited(array, huge)), {"m.npz", "observed"})) << array;
  }
}

TEST_F(ModelFile, DamageIsRefusedOrHarmless) {
  const Model model = sample();
  save_model("m.npz", model);
  const std::string whole = contents("m.npz");
  for (std::size_t at = 2; at < whole.size(); at += 3) {
    ASSERT_TRUE(
        mentions(load_error(put("cut.npz", whole.substr(0, at))), {"cut.npz", "truncated"}));
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    refusal([&] { EXPECT_TRUE(load_model(put("flip.npz", flipped)) == model) << "byte " << at; });
  }
}

TEST_F(ModelFile, TextThatNumPyCannotHoldIsRefused) {
  for (const std::string& text : {std::string("\xFF"), std::string("a\0", 2)}) {
    Model model = sample();
    model.column_names[0] = text;
    EXPECT_TRUE(mentions(refusal<InvalidArgument>([&] { save_model("m.npz", model); }),
                         {"column_names", "UTF-8"}));
  }
  EXPECT_EQ(files_here(), 0);
}

TEST_F(ModelFile, FailedWritesLeaveTheOldFiles) {
  put("m.npz", "old");
  put("t.csv", "old");
  const Model model = sample();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tiny{16, before.rlim_max};  // Stands in for a full disk.
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const std::string model_error = refusal([&] { save_model("m.npz", model); });
  const std::string table_error = refusal([&] { write_table("t.csv", {model.inducing.view()}); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(mentions(model_error, {"m.npz", "cannot be written"}));
  EXPECT_TRUE(mentions(table_error, {"t.csv", "cannot be written"}));
  EXPECT_EQ(contents("m.npz") + contents("t.csv"), "oldold");
  EXPECT_EQ(files_here(), 2);
}

TEST_F(ModelFile, Version1FixtureKeepsItsMeaning) {
  const std::filesystem::path fixtures = GPLVM_FIXTURE_DIR;
  for (const auto& [model_name, table_name] :
       {std::pair("model_v1.npz", "waves.csv"), {"model_v1_holes.npz", "waves_holes.csv"}}) {
    SCOPED_TRACE(model_name);
    const Model model = load_model(fixtures / model_name);
    const Table table = read_table(fixtures / table_name);
    EXPECT_EQ(model.column_names, table.column_names);
    EXPECT_EQ(model.labels, table.labels);
    Context context;
    EXPECT_NEAR(collapsed_bound(context, model, table.data), model.elbo, 1e-4);
    // The bound does not read the inducing posterior. The data's deviation is about 0.5.
    EXPECT_LT(score(context, model, training_latents(model), table.data).rmse, 0.15);
  }
}

TEST_F(ModelFile, Version1FixtureKeepsItsObservedEntries) {
  const Model model = load_model(GPLVM_FIXTURE_DIR "/model_v1_holes.npz");
  Numbers present = numbers(read_table(GPLVM_FIXTURE_DIR "/waves_holes.csv"));
  std::erase_if(present, [](double value) { return std::isnan(value); });
  EXPECT_EQ(model.observed.values, present);
  EXPECT_GT(model.covariances.rows, 1);
  Context context;
  EXPECT_NEAR(collapsed_bound(context, model, model.observed.view()), model.elbo, 1e-4);
}

}  // namespace
}  // namespace gplvm::test
