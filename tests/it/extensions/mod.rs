//! Tests of extensions.
