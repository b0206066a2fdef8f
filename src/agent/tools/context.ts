import type { ToolContext } from '../../tools/tool.ts';
import type { Task } from '../task.ts';

/** Tools that steer the loop get the task, too. */
export interface StepContext extends ToolContext {
  task: Task;
}
