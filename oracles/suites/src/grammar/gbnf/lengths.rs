//! How short each node's strings can be, and how far a grammar descends before it reads.

use super::{ENDLESS, Node, NodeId};

pub fn shortest_lengths(nodes: &[Node]) -> Vec<u32> {
    let (mut lengths, mut has_changed) = (vec![ENDLESS; nodes.len()], true);
    while std::mem::take(&mut has_changed) {
        for (id, node) in nodes.iter().enumerate() {
            let parts = node.children().iter().map(|child| lengths[*child]);
            let length = match node {
                Node::Chars(set) => set.example().map_or(ENDLESS, |_| 1),
                Node::Tokens(_) => ENDLESS,
                Node::Sequence(_) | Node::Rule(_) => parts.fold(0, u32::saturating_add),
                Node::Choice(_) => parts.min().unwrap_or(ENDLESS),
                Node::Repeat { item, min, .. } => lengths[*item].saturating_mul(*min),
            };
            has_changed |= length != std::mem::replace(&mut lengths[id], length);
        }
    }
    lengths
}

/// How many nodes can be entered before any input is read. `None` if there is no end to them.
pub fn longest_leftmost_path(nodes: &[Node], shortest: &[u32]) -> Option<usize> {
    let leftmost = |id: NodeId| match &nodes[id] {
        Node::Sequence(items) => {
            &items[..items.iter().position(|item| shortest[*item] > 0).map_or(items.len(), |at| at + 1)]
        }
        Node::Repeat { max: Some(0), .. } => &[],
        node => node.children(),
    };
    // Peel off, layer by layer, the nodes that nothing enters. A cycle is what remains.
    let mut entered_by = vec![0usize; nodes.len()];
    (0..nodes.len()).flat_map(leftmost).for_each(|child| entered_by[*child] += 1);
    let mut layer: Vec<NodeId> = (0..nodes.len()).filter(|id| entered_by[*id] == 0).collect();
    let (mut layers, mut peeled) = (0, 0);
    while !layer.is_empty() {
        (layers, peeled) = (layers + 1, peeled + layer.len());
        let is_freed = |child: &NodeId| {
            entered_by[*child] -= 1;
            entered_by[*child] == 0
        };
        layer = layer.into_iter().flat_map(leftmost).copied().filter(is_freed).collect();
    }
    (peeled == nodes.len()).then_some(layers)
}
