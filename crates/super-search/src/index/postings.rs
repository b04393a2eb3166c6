//! A token's positions, as gaps. The low two bits of a gap give its length, so decoding has no branch to mispredict.

/// Bytes that have to follow the last list, since each gap is read as eight.
pub const PADDING: usize = 8;

/// A list that is being written.
#[derive(Default)]
pub struct List {
    pub bytes: Vec<u8>,
    last: u32,
}

impl List {
    /// Adds a value above all the others.
    pub fn push(&mut self, value: u32) {
        let gap = u64::from(value - self.last);
        let class = u64::from(gap >= 1 << 6) + u64::from(gap >= 1 << 14) + u64::from(gap >= 1 << 22);
        let end = self.bytes.len() + length(class);
        self.bytes.extend_from_slice(&(gap << 2 | class).to_le_bytes());
        self.bytes.truncate(end);
        self.last = value;
    }
}

/// The values of the list that fills the first `size` of these bytes.
pub fn decode(bytes: &[u8], size: usize) -> impl Iterator<Item = u32> {
    let mut at = 0;
    let mut value = 0u32;
    std::iter::from_fn(move || {
        let word = u64::from_le_bytes(*bytes.get(at..).filter(|_| at < size)?.first_chunk()?);
        let length = length(word & 3);
        at += length;
        value = value.wrapping_add(((word & ((1 << (8 * length)) - 1)) >> 2) as u32);
        Some(value)
    })
}

fn length(class: u64) -> usize {
    (class + 1 + u64::from(class == 3)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_of_every_length_come_back() {
        let values = [0, 63, 127, 16_510, 32_894, 4_227_197, 8_421_501, u32::MAX];
        let mut list = List::default();
        values.iter().for_each(|&value| list.push(value));
        assert_eq!(list.bytes.len(), 1 + 1 + 2 + 2 + 3 + 3 + 5 + 5);
        let padded = [list.bytes.as_slice(), &[0; PADDING]].concat();
        assert_eq!(decode(&padded, list.bytes.len()).collect::<Vec<_>>(), values);
    }
}
