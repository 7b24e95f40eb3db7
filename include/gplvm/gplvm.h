/* The C interface. The C++ header that each section names gives the shapes and the mathematics.
 *
 * A function that can fail returns a status, and lets no exception out. A handle that it makes is
 * null after a failure. Each destroy function accepts null. One thread uses a context at a time;
 * any number may read one model, options or data. */
#ifndef GPLVM_GPLVM_H
#define GPLVM_GPLVM_H

#include <stddef.h>
#include <stdint.h>

#include "gplvm/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gplvm_status {
  GPLVM_OK = 0,
  GPLVM_INVALID_ARGUMENT = 1,
  GPLVM_FILE_ERROR = 2,
  GPLVM_DEVICE_ERROR = 3,
  GPLVM_NUMERICAL_ERROR = 4,
  GPLVM_OUT_OF_MEMORY = 5,
  GPLVM_INTERNAL_ERROR = 6
} gplvm_status;

/* Why this thread's last failed call failed. It is valid until another fails on this thread. */
GPLVM_API const char* gplvm_last_error(void);
GPLVM_API const char* gplvm_version(void);

/* ---- Arrays ---- */

enum { GPLVM_FLOAT64 = 0, GPLVM_FLOAT32 = 1, GPLVM_UINT8 = 2 };

/* A row-major matrix that the caller owns. A vector has one row or one column, and no gaps. An
 * array of all zeros leaves an optional argument out. */
typedef struct gplvm_array {
  void* data; /* Written to only where the array is an output. */
  int64_t rows;
  int64_t cols;
  int64_t stride; /* Elements from one row to the next; 0 means cols. */
  int32_t type;
} gplvm_array;

static inline gplvm_array gplvm_matrix(const double* data, int64_t rows, int64_t cols) {
  gplvm_array array = {(void*)data, rows, cols, 0, GPLVM_FLOAT64};
  return array;
}

/* Compressed sparse rows. */
typedef struct gplvm_pattern {
  int64_t rows;
  int64_t cols;
  int64_t entries;
  const int64_t* row_starts; /* rows + 1, from 0 */
  const int32_t* columns;    /* One per entry, ascending within a row. */
} gplvm_pattern;

typedef struct gplvm_gaussians {
  gplvm_array mean;
  gplvm_array variance;
  /* Only for the latents of a model that has them: Model's latent_covariance and row_offset. */
  gplvm_array covariance;
  gplvm_array offset;
} gplvm_gaussians;

/* ---- Contexts: gplvm/context.hpp ---- */

typedef struct gplvm_context gplvm_context;
struct CUstream_st; /* What cudaStream_t points to. */

/* `device` is "cpu", "cuda" or "cuda:N". With 0 threads, OpenMP chooses. */
GPLVM_API gplvm_status gplvm_context_create(const char* device, int threads,
                                            gplvm_context** context);
/* Work is queued on the caller's stream; null is the default stream. */
GPLVM_API gplvm_status gplvm_context_create_on_stream(int gpu, struct CUstream_st* stream,
                                                      gplvm_context** context);
GPLVM_API void gplvm_context_destroy(gplvm_context* context);
/* Waits. On a GPU this is where a value out of range, such as a negative variance, is reported. */
GPLVM_API gplvm_status gplvm_context_synchronize(gplvm_context* context);
GPLVM_API gplvm_status gplvm_context_workspace_bytes(const gplvm_context* context, size_t* bytes);
GPLVM_API gplvm_status gplvm_context_reserve_workspace(gplvm_context* context, size_t bytes);

/* ---- Data, in host memory: gplvm/data.hpp ---- */

/* It borrows its arrays, which must outlive it. NaN means missing. */
typedef struct gplvm_data gplvm_data;

/* Values may have any of the three types. `weights` may be null. */
GPLVM_API gplvm_status gplvm_data_dense(const gplvm_array* values, const gplvm_array* weights,
                                        gplvm_data** data);
/* An absent entry is missing, as among ratings, or if `absent_is_zero` zero, as among counts. */
GPLVM_API gplvm_status gplvm_data_sparse(const gplvm_pattern* pattern, const double* values,
                                         int absent_is_zero, gplvm_data** data);
/* Sets a member of RowFacts, such as "time" or "covariates". The array is not copied. */
GPLVM_API gplvm_status gplvm_data_set_fact(gplvm_data* data, const char* name,
                                           const gplvm_array* values);
GPLVM_API void gplvm_data_destroy(gplvm_data* data);

/* ---- Fitting: gplvm/fit.hpp and gplvm/by_name.hpp ---- */

typedef struct gplvm_options gplvm_options;
typedef struct gplvm_model gplvm_model;

/* Returning 0 ends the fit, which still gives a whole model. */
typedef int (*gplvm_progress_callback)(int64_t step, int64_t max_steps, double elbo, void* user);

GPLVM_API gplvm_status gplvm_options_create(gplvm_options** options);
GPLVM_API void gplvm_options_destroy(gplvm_options* options);
/* Sets a member of FitOptions, as in ("latent_dim", "5") or ("method", "svi"). */
GPLVM_API gplvm_status gplvm_options_set(gplvm_options* options, const char* name,
                                         const char* value);
/* Sets a member of Start, such as "inducing". The array must outlive the options. */
GPLVM_API gplvm_status gplvm_options_set_start(gplvm_options* options, const char* name,
                                               const gplvm_array* values);
GPLVM_API gplvm_status gplvm_options_set_progress(gplvm_options* options,
                                                  gplvm_progress_callback callback, void* user);

/* Null options are the defaults. */
GPLVM_API gplvm_status gplvm_fit(const gplvm_data* data, const gplvm_options* options,
                                 gplvm_model** model);
GPLVM_API gplvm_status gplvm_model_load(const char* path, gplvm_model** model);
GPLVM_API gplvm_status gplvm_model_save(const char* path, const gplvm_model* model);
GPLVM_API void gplvm_model_destroy(gplvm_model* model);

/* Such as "converged", and such as "cuda:0". Both are empty for a null or a loaded model. */
GPLVM_API const char* gplvm_model_stop_reason(const gplvm_model* model);
GPLVM_API const char* gplvm_model_device(const gplvm_model* model);
/* For a name such as "latent_mean", "relevance" or "elbo". A vector is one row. */
GPLVM_API gplvm_status gplvm_model_shape(const gplvm_model* model, const char* name, int64_t* rows,
                                         int64_t* cols);
GPLVM_API gplvm_status gplvm_model_get(const gplvm_model* model, const char* name,
                                       const gplvm_array* out);

/* ---- Using a model, with float64 arrays in host memory: gplvm/predict.hpp ----
 * The variance of the latents, and that of `out`, may be left out. */

GPLVM_API gplvm_status gplvm_transform(gplvm_context* context, const gplvm_model* model,
                                       const gplvm_data* data, const gplvm_gaussians* out);
GPLVM_API gplvm_status gplvm_decode(gplvm_context* context, const gplvm_model* model,
                                    const gplvm_gaussians* latents, const gplvm_gaussians* out);
GPLVM_API gplvm_status gplvm_impute(gplvm_context* context, const gplvm_model* model,
                                    const gplvm_gaussians* latents, const gplvm_data* data,
                                    const gplvm_gaussians* out);
GPLVM_API gplvm_status gplvm_score(gplvm_context* context, const gplvm_model* model,
                                   const gplvm_gaussians* latents, const gplvm_data* data,
                                   double* rmse, double* nlpd_per_entry);

/* ---- Operations, in the context's memory: gplvm/ops.hpp and gplvm/weighted_ops.hpp ----
 * The same structs hold inputs and their gradients, and outputs and their cotangents. The kernel
 * and the Psi statistics take float64 or float32, as `mean` says, and the others float64. */

typedef struct gplvm_rbf {
  gplvm_array mean;            /* N x Q */
  gplvm_array variance;        /* N x Q. Left out for points, and always for gplvm_rbf_kernel. */
  gplvm_array inducing;        /* M x Q */
  gplvm_array lengthscale;     /* Q */
  gplvm_array signal_variance; /* 1 */
} gplvm_rbf;

typedef struct gplvm_psi {
  gplvm_array psi0;
  gplvm_array psi1;
  gplvm_array psi2;
} gplvm_psi;

typedef struct gplvm_statistics_inputs {
  gplvm_array y;
  gplvm_array weights;
  gplvm_array chol;
} gplvm_statistics_inputs;

typedef struct gplvm_statistics {
  gplvm_array a;
  gplvm_array b;
} gplvm_statistics;

typedef struct gplvm_predict_inputs {
  gplvm_array chol;
  gplvm_array inducing_mean;
  gplvm_array inducing_covariance;
} gplvm_predict_inputs;

GPLVM_API gplvm_status gplvm_rbf_kernel(gplvm_context* context, const gplvm_rbf* rbf,
                                        const gplvm_array* out);
GPLVM_API gplvm_status gplvm_rbf_kernel_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                            const gplvm_array* out, const gplvm_array* d_out,
                                            const gplvm_rbf* d_rbf);

GPLVM_API gplvm_status gplvm_rbf_psi(gplvm_context* context, const gplvm_rbf* rbf,
                                     const gplvm_psi* out);
GPLVM_API gplvm_status gplvm_rbf_psi_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                         const gplvm_psi* d_out, const gplvm_rbf* d_rbf);
GPLVM_API gplvm_status gplvm_rbf_psi_and_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                             const gplvm_psi* d_out, const gplvm_psi* out,
                                             const gplvm_rbf* d_rbf);

GPLVM_API gplvm_status gplvm_rbf_row_psi2(gplvm_context* context, const gplvm_rbf* rbf,
                                          const gplvm_array* out);
GPLVM_API gplvm_status gplvm_rbf_row_psi2_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                              const gplvm_array* d_out, const gplvm_rbf* d_rbf);

GPLVM_API gplvm_status gplvm_rbf_statistics(gplvm_context* context, const gplvm_rbf* rbf,
                                            const gplvm_statistics_inputs* inputs,
                                            const gplvm_statistics* out);
GPLVM_API gplvm_status gplvm_rbf_statistics_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                                const gplvm_statistics_inputs* inputs,
                                                const gplvm_statistics* out,
                                                const gplvm_statistics* d_out,
                                                const gplvm_rbf* d_rbf,
                                                const gplvm_statistics_inputs* d_inputs);

/* Here and below, `pattern` is null for dense entries. */
GPLVM_API gplvm_status gplvm_rbf_weighted_statistics(gplvm_context* context, const gplvm_rbf* rbf,
                                                     const gplvm_pattern* pattern,
                                                     const gplvm_statistics_inputs* inputs,
                                                     const gplvm_statistics* out);
GPLVM_API gplvm_status gplvm_rbf_weighted_statistics_vjp(
    gplvm_context* context, const gplvm_rbf* rbf, const gplvm_pattern* pattern,
    const gplvm_statistics_inputs* inputs, const gplvm_statistics* out,
    const gplvm_statistics* d_out, const gplvm_rbf* d_rbf, const gplvm_statistics_inputs* d_inputs);

GPLVM_API gplvm_status gplvm_rbf_predict(gplvm_context* context, const gplvm_rbf* rbf,
                                         const gplvm_pattern* pattern,
                                         const gplvm_predict_inputs* inputs,
                                         const gplvm_gaussians* out);
GPLVM_API gplvm_status gplvm_rbf_predict_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                             const gplvm_pattern* pattern,
                                             const gplvm_predict_inputs* inputs,
                                             const gplvm_gaussians* out,
                                             const gplvm_gaussians* d_out, const gplvm_rbf* d_rbf,
                                             const gplvm_predict_inputs* d_inputs);

/* `d_moments` may be null. */
GPLVM_API gplvm_status gplvm_gaussian_expected_log_likelihood(
    gplvm_context* context, const gplvm_array* y, const gplvm_array* weights,
    const gplvm_gaussians* moments, const gplvm_array* out, const gplvm_gaussians* d_moments);

#ifdef __cplusplus
}
#endif

#endif
