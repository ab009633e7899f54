#pragma once

/// Marks the functions and classes that the shared library offers. All else is hidden.
#define VARLAKE_EXPORT __attribute__((visibility("default")))
