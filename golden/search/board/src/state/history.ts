export class History<State> {
  private past: State[] = [];
  private future: State[] = [];

  undo(current: State): State {
    this.future.push(current);
    return this.past.pop() ?? current;
  }

  redo(current: State): State {
    this.past.push(current);
    return this.future.pop() ?? current;
  }
}
