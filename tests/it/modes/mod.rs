//! Tests of modes.
