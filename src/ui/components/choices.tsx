import { Box, Text } from 'ink';
import type { ReactNode } from 'react';
import { clip } from '../../core/text.ts';
import type { Dialog } from '../dialog.ts';
import { windowStart } from './rows.tsx';

const LONGEST_LABEL = 240;

interface Props {
  dialog: Dialog;
  draft: string;
  mostOptions: number;
}

export function Choices({ dialog, draft, mostOptions }: Props): ReactNode {
  const { options } = dialog;
  const chosen = dialog.choiceFor(draft);
  const first = windowStart(options.length, chosen, mostOptions);
  const below = options.length - first - mostOptions;
  return (
    <Box flexDirection="column" marginTop={1}>
      <Box paddingLeft={2}>
        <Text bold>{dialog.question.title}</Text>
      </Box>
      {options.slice(first, first + mostOptions).map(({ label }, row) => {
        const number = first + row + 1;
        const isChosen = number === chosen + 1;
        const look = { color: isChosen ? 'cyan' : undefined, dimColor: !dialog.isListening };
        return (
          <Box key={number}>
            <Box flexShrink={0}>
              <Text
                {...look}
              >{`${isChosen ? '❯' : ' '} ${String(number).padStart(String(options.length).length)}. `}</Text>
            </Box>
            <Text {...look}>{clip(label, LONGEST_LABEL).replace(/[\t\n]/g, ' ')}</Text>
          </Box>
        );
      })}
      {below > 0 && <Text dimColor>{`  ↓ ${below} more`}</Text>}
    </Box>
  );
}
