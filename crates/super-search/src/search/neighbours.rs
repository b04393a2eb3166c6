//! What a clue in one message is worth to the messages around it.
//!
//! It goes over every doc of a segment without a branch, which is quicker than visiting the holders of a common word.

/// The share that a message gets of a clue that stands in the one before, in the one after, or two away.
const FROM_PREVIOUS: f32 = 0.65;
const FROM_NEXT: f32 = 0.35;
const FROM_SECOND: f32 = 0.35;
const REACH: usize = 2;

/// A number for each doc, with zeros for the neighbours that the first and the last lack.
pub struct Padded(Vec<f32>);

impl Padded {
    pub fn zeros(docs: usize) -> Self {
        Self(vec![0.0; docs + 2 * REACH])
    }

    pub fn clear(&mut self) {
        self.0.fill(0.0);
    }

    pub fn set(&mut self, doc: usize, value: f32) {
        self.0[doc + REACH] = value;
    }

    /// For each doc, the number of the doc that many further on.
    fn shifted(&self, by: isize) -> &[f32] {
        &self.0[REACH.wrapping_add_signed(by)..][..self.0.len() - 2 * REACH]
    }
}

/// For each doc, 1 where the doc one or two further on belongs with it, and otherwise 0.
pub struct Neighbours {
    next: Padded,
    second: Padded,
}

impl Neighbours {
    /// `owners` has each doc's session. The first `said` are messages, whose neighbours are never actions.
    pub fn new(owners: &[u32], said: usize) -> Self {
        let links = |distance: usize| {
            let mut links = Padded::zeros(owners.len());
            for doc in 0..owners.len().saturating_sub(distance) {
                let other = doc + distance;
                links.set(doc, f32::from(owners[doc] == owners[other] && (doc < said) == (other < said)));
            }
            links
        };
        Self { next: links(1), second: links(2) }
    }

    /// Adds to each doc's score the most that a clue is worth to it, given the clue's strength in each doc.
    pub fn add_worths(&self, strengths: &Padded, rarity: f32, scores: &mut [f32]) {
        let sources = [
            (FROM_SECOND, self.second.shifted(-2), strengths.shifted(-2)),
            (FROM_PREVIOUS, self.next.shifted(-1), strengths.shifted(-1)),
            (FROM_NEXT, self.next.shifted(0), strengths.shifted(1)),
            (FROM_SECOND, self.second.shifted(0), strengths.shifted(2)),
        ];
        let mut worths = strengths.shifted(0).to_vec();
        for (share, links, strengths) in sources {
            for ((worth, link), strength) in worths.iter_mut().zip(links).zip(strengths) {
                *worth = worth.max(share * strength * link);
            }
        }
        for (score, worth) in scores.iter_mut().zip(worths) {
            *score += rarity * worth;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clue_reaches_two_messages_each_way_within_its_session_and_layer() {
        let worths = |owners: &[u32], said, holder| {
            let mut strengths = Padded::zeros(owners.len());
            strengths.set(holder, 1.0);
            let mut scores = vec![0.0; owners.len()];
            Neighbours::new(owners, said).add_worths(&strengths, 1.0, &mut scores);
            scores
        };
        assert_eq!(worths(&[7; 6], 6, 3), [0.0, FROM_SECOND, FROM_NEXT, 1.0, FROM_PREVIOUS, FROM_SECOND]);
        assert_eq!(worths(&[1, 7, 7, 7], 3, 1), [0.0, 1.0, FROM_PREVIOUS, 0.0]);
    }
}
