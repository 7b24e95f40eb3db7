/* Fits a table of waves, saves the model, and reconstructs a row through its latent.
 *
 *   cc fit.c $(pkg-config --cflags --libs gplvm) -lm */
#include <gplvm/gplvm.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 100, D = 8, Q = 2 };

static void check(gplvm_status status) {
  if (status == GPLVM_OK) return;
  fprintf(stderr, "%s\n", gplvm_last_error());
  exit(1);
}

int main(void) {
  static double waves[N * D], means[N * Q], decoded[N * D];
  for (int n = 0; n < N; ++n) {
    for (int d = 0; d < D; ++d) waves[n * D + d] = sin(0.03 * n + d);
  }
  const gplvm_array table = gplvm_matrix(waves, N, D);
  gplvm_data* data;
  check(gplvm_data_dense(&table, NULL, &data));

  gplvm_options* options;
  check(gplvm_options_create(&options));
  check(gplvm_options_set(options, "latent_dim", "2"));
  check(gplvm_options_set(options, "inducing", "12"));
  gplvm_model* model;
  check(gplvm_fit(data, options, &model));
  check(gplvm_model_save("waves.npz", model));

  gplvm_context* context;
  check(gplvm_context_create("cpu", 0, &context));
  const gplvm_gaussians latents = {.mean = gplvm_matrix(means, N, Q)};
  const gplvm_gaussians rows = {.mean = gplvm_matrix(decoded, N, D)};
  check(gplvm_transform(context, model, data, &latents));
  check(gplvm_decode(context, model, &latents, &rows));
  printf("%.3f comes back as %.3f\n", waves[50 * D], decoded[50 * D]);

  gplvm_context_destroy(context);
  gplvm_model_destroy(model);
  gplvm_options_destroy(options);
  gplvm_data_destroy(data);
  return fabs(decoded[50 * D] - waves[50 * D]) < 0.01 ? 0 : 1;
}
