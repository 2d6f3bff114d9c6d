// Many clusters as their tree, in which a group opens onto the few that it is made of.

import { number } from "../format.js";
import { view } from "../view.js";

/** The server's tree joins two at a time, which would take too many clicks to go down. */
const BRANCHES = 8;
const [MOST_LISTED, MOST_TOLD, MOST_FEATURES] = [12, 3, 64];

export const isTree = ({ clusters }) => clusters.length > MOST_LISTED;

/** Where a group's clusters lie, by the features in which they are most alike. */
export function extentOf(members, { clusters, quantiles }) {
  const ends = (some, name) => [Math.min, Math.max].map((pick) => pick(...some.map((each) => each.quantiles[name]?.p50)));
  const spans = Object.keys(quantiles).slice(0, MOST_FEATURES).map((name) => {
    const [[low, high], [least, most]] = [ends(members, name), ends(clusters, name)];
    return { part: (high - low) / (most - least), text: `${name} ${[...new Set([low, high].map(number))].join(" to ")}` };
  });
  const told = spans.filter(({ part }) => part < 1).sort((a, b) => a.part - b.part).slice(0, MOST_TOLD);
  return told.length > 0 && `Their medians have ${told.map(({ text }) => text).join(", ")}`;
}

const unfolded = () => new Set(view().unfolded?.split(","));

/** The groups under a node. The latest join has the highest id, and is between the two that are least alike. */
function branches(node, nodes) {
  if (!node.children.length) return node.cluster_ids.map((id) => ({ id, cluster_ids: [id], children: [], share: 0 }));
  const found = [node];
  while (found.length < BRANCHES && found.some(({ children }) => children.length)) {
    const latest = found.filter(({ children }) => children.length).reduce((a, b) => (a.id > b.id ? a : b));
    found.splice(found.indexOf(latest), 1, ...latest.children.map((id) => nodes.get(id)));
  }
  return found.sort((a, b) => b.share - a.share);
}

/** The rows that are in sight, from the top. A group has its `node`, and the view that folds or unfolds it. */
export function treeRows(tree) {
  const nodes = new Map(tree.map((node) => [node.id, node]));
  function rowsUnder(parent, depth) {
    return branches(parent, nodes).flatMap((node) => {
      if (node.cluster_ids.length === 1) return [{ depth, id: node.cluster_ids[0] }];
      // A join's own id changes from one answer to the next, and those of its clusters do not.
      const name = `${depth}.${Math.min(...node.cluster_ids)}`;
      const isUnfolded = unfolded().has(name);
      const toggle = { unfolded: (isUnfolded ? [...unfolded()].filter((each) => each !== name) : [...unfolded(), name]).join() };
      return [{ depth, node, isUnfolded, toggle }, ...(isUnfolded ? rowsUnder(node, depth + 1) : [])];
    });
  }
  return rowsUnder(tree[0], 0);
}
