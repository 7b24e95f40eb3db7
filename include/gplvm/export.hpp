#pragma once

/// Marks the public API; every other symbol of the shared library is hidden.
#define GPLVM_API __attribute__((visibility("default")))
