//! A token's two lists, both as gaps: the docs that have it, and its positions.
//!
//! The low two bits of a gap between positions give its length, so decoding has no branch to mispredict.

/// Bytes that have to follow the last list, since each gap is read as eight.
pub const PADDING: usize = 8;

/// An entry of a list of docs is a gap, with a count in this many bits below it.
const COUNT_BITS: u32 = 3;
/// Further uses in one doc would hardly change its rank.
const MAX_COUNT: u16 = (1 << COUNT_BITS) - 1;
const MAX_GAP: u32 = u16::MAX as u32 >> COUNT_BITS;

/// Adds a list of docs, given the doc of each of a token's positions.
pub fn encode_docs(docs: impl Iterator<Item = u32>, entries: &mut Vec<u16>) {
    let mut last = None;
    for doc in docs {
        if let Some(entry) = entries.last_mut().filter(|_| last == Some(doc)) {
            *entry += u16::from(*entry & MAX_COUNT < MAX_COUNT);
            continue;
        }
        let mut gap = doc - last.unwrap_or(0);
        while gap > MAX_GAP {
            entries.push((MAX_GAP << COUNT_BITS) as u16);
            gap -= MAX_GAP;
        }
        entries.push((gap << COUNT_BITS) as u16 | 1);
        last = Some(doc);
    }
}

/// Each doc of a list, and how often it has the token. A count of zero only bridges a long gap.
pub fn decode_docs(bytes: &[u8]) -> impl Iterator<Item = (usize, u16)> {
    let mut doc = 0;
    bytes.as_chunks().0.iter().map(|&entry| u16::from_ne_bytes(entry)).map(move |entry| {
        doc += usize::from(entry >> COUNT_BITS);
        (doc, entry & MAX_COUNT)
    })
}

/// Adds a list of positions, given in rising order.
pub fn encode(values: &[u32], bytes: &mut Vec<u8>) {
    let mut last = 0;
    for &value in values {
        let gap = u64::from(value - last);
        let class = u64::from(gap >= 1 << 6) + u64::from(gap >= 1 << 14) + u64::from(gap >= 1 << 22);
        let end = bytes.len() + length(class);
        bytes.extend_from_slice(&(gap << 2 | class).to_le_bytes());
        bytes.truncate(end);
        last = value;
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
    fn docs_come_back_with_their_counts() {
        let mut entries = Vec::new();
        encode_docs([0, 0, 8191].into_iter().chain([30_000; 9]), &mut entries);
        let docs: Vec<_> = decode_docs(bytemuck::cast_slice(&entries)).filter(|(_, count)| *count > 0).collect();
        assert_eq!(docs, [(0, 2), (8191, 1), (30_000, 7)]);
    }

    #[test]
    fn gaps_of_every_length_come_back() {
        let values = [0, 63, 127, 16_510, 32_894, 4_227_197, 8_421_501, u32::MAX];
        let mut bytes = Vec::new();
        encode(&values, &mut bytes);
        assert_eq!(bytes.len(), 1 + 1 + 2 + 2 + 3 + 3 + 5 + 5);
        let padded = [bytes.as_slice(), &[0; PADDING]].concat();
        assert_eq!(decode(&padded, bytes.len()).collect::<Vec<_>>(), values);
    }
}
