/** What each person pays of a bill, in cents. */
export function split(total, people) {
  const share = Math.floor(total / people);
  return Array(people).fill(share);
}
