/** Turns red once the deadline has passed. */
export function DueBadge({ due }: { due: Date }) {
  const overdue = due.getTime() < Date.now();
  return <span className={overdue ? "badge red" : "badge"}>{due.toLocaleDateString()}</span>;
}
