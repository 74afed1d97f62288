//! Tests of safety.
