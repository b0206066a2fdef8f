/** The latest few answers to questions whose answer never changes. A failure is not kept. */
export class Recent<Answer> {
  private readonly answers = new Map<string, Promise<Answer>>();

  constructor(private readonly most: number) {}

  get(question: string, ask: () => Promise<Answer>): Promise<Answer> {
    const answer = this.answers.get(question) ?? ask();
    this.answers.delete(question);
    this.answers.set(question, answer);
    answer.catch(() => this.answers.delete(question));
    for (const oldest of [...this.answers.keys()].slice(0, -this.most)) this.answers.delete(oldest);
    return answer;
  }
}
