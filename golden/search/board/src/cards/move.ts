export interface Column {
  cards: string[];
  limit: number;
}

/** Called when a dragged card is dropped on a column. */
export function moveCard(from: Column, to: Column, id: string, position: number): void {
  if (isFull(to)) return;
  from.cards = from.cards.filter((card) => card !== id);
  to.cards.splice(position, 0, id);
}

/** A column takes no more cards once it reaches its work-in-progress limit. */
export const isFull = (column: Column): boolean => column.cards.length >= column.limit;
