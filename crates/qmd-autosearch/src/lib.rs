//! When a DeepSeek Harness model greps a knowledge base, hand it QMD's semantic hits too.
