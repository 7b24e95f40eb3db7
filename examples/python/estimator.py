"""Maps handwritten digits, fills hidden pixels of new ones, and draws the model."""

import numpy as np
from sklearn.datasets import load_digits

import gplvm
import gplvm.plot

images, digits = load_digits(n_class=5, return_X_y=True)
train, test = images[:600], images[600:]
model = gplvm.GPLVM(n_components=6, n_inducing=25, max_iter=300).fit(train)

hidden = np.random.default_rng(0).random(test.shape) < 0.3
filled = model.impute(np.where(hidden, np.nan, test))
error = np.sqrt(np.mean((filled - test)[hidden] ** 2))
baseline = np.sqrt(np.mean((train.mean(axis=0) - test)[hidden] ** 2))
print(f"RMSE on hidden pixels: {error:.2f}; column means give {baseline:.2f}")
assert error < 0.8 * baseline

model.save("digits.npz")
gplvm.plot.overview(model, digits[:600], X=train, image_shape=(8, 8)).savefig("digits.png")
