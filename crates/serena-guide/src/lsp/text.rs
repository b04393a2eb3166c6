//! A file's text, and the protocol's positions in it.

use lsp_types::Position;

/// Offsets count the bytes of the file. Positions count UTF-16 units, and no BOM.
#[derive(Debug, PartialEq)]
pub(crate) struct Text {
    whole: String,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(whole: String) -> Self {
        let first = whole.len() - dsh_core::text::without_bom(&whole).len();
        let ends_line = |at: &usize| !whole[*at..].starts_with("\r\n");
        let others = memchr::memchr2_iter(b'\r', b'\n', whole.as_bytes()).filter(ends_line).map(|at| at + 1);
        let line_starts = [first].into_iter().chain(others).collect();
        Self { whole, line_starts }
    }

    pub fn whole(&self) -> &str {
        &self.whole
    }

    pub fn without_bom(&self) -> &str {
        &self.whole[self.line_starts[0]..]
    }

    /// Without its end.
    pub fn line(&self, number: u32) -> Option<&str> {
        let start = *self.line_starts.get(number as usize)?;
        let end = self.line_starts.get(number as usize + 1).copied().unwrap_or(self.whole.len());
        Some(self.whole[start..end].trim_end_matches(['\r', '\n']))
    }

    /// As in the protocol, a position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.line(position.line) else { return self.whole.len() };
        let mut units = 0;
        let mut bytes = 0;
        for character in line.chars() {
            if units >= position.character as usize {
                break;
            }
            units += character.len_utf16();
            bytes += character.len_utf8();
        }
        self.line_starts[position.line as usize] + bytes
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.max(self.line_starts[0]);
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let before = &self.whole[self.line_starts[line]..offset];
        Position::new(line as u32, before.encode_utf16().count() as u32)
    }

    pub fn slice(&self, range: lsp_types::Range) -> &str {
        self.whole.get(self.offset(range.start)..self.offset(range.end)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_offsets_agree_whatever_comes_before() {
        let text = Text::new("\u{feff}a\r\n'🚀汉' b\rc\n\nd".into());
        for (letter, line, character) in [('a', 0, 0), ('b', 1, 6), ('c', 2, 0), ('d', 4, 0)] {
            let offset = text.whole().find(letter).unwrap();
            assert_eq!(text.position(offset), Position::new(line, character));
            assert_eq!(text.offset(Position::new(line, character)), offset);
        }
        assert_eq!([text.line(0), text.line(3), text.line(5)], [Some("a"), Some(""), None]);
        assert_eq!(text.offset(Position::new(0, 9)), 4);
    }
}
