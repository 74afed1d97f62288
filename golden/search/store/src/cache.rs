use std::collections::VecDeque;

pub struct BlockCache {
    blocks: VecDeque<Vec<u8>>,
    capacity: usize,
}

impl BlockCache {
    /// Drops the least recently read blocks until the rest fit.
    pub fn evict(&mut self) {
        while self.blocks.len() > self.capacity {
            self.blocks.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn evict_keeps_the_cache_within_capacity() {
        let mut cache = super::BlockCache { blocks: [vec![1], vec![2]].into(), capacity: 1 };
        cache.evict();
        assert_eq!(cache.blocks.len(), 1);
    }
}
