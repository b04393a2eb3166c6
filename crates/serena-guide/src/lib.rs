//! Give each DeepSeek Harness agent Serena's symbol tools, and steer it to use them.
