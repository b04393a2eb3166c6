//! After an edit in DeepSeek Harness, name the companion files that it has not touched.
