// A row is pointed at once the mouse rests on it. Rows that it only crosses, on its way to the preview, are not.

import { type PointerEvent, useEffect, useRef } from 'react'

const REST_MS = 140
/** A hand that heads for the preview may hesitate. */
const REST_TOWARDS_PREVIEW_MS = 450

export interface Hover {
  onMove(event: PointerEvent, onRest: () => void): void
  cancel(): void
}

export function useHover(): Hover {
  const timer = useRef<number>(undefined)
  const cancel = (): void => clearTimeout(timer.current)

  // The keyboard takes over from a mouse that has not come to rest yet.
  useEffect(() => {
    window.addEventListener('keydown', cancel, true)
    return () => {
      window.removeEventListener('keydown', cancel, true)
      cancel()
    }
  }, [])

  function onMove({ pointerType, movementX, movementY }: PointerEvent, onRest: () => void): void {
    // Rows that scroll under a still mouse must not take the selection from the keyboard.
    if (pointerType !== 'mouse' || (movementX === 0 && movementY === 0)) return
    cancel()
    const headsForPreview = movementX > Math.abs(movementY) / 2
    timer.current = window.setTimeout(onRest, headsForPreview ? REST_TOWARDS_PREVIEW_MS : REST_MS)
  }

  return { onMove, cancel }
}
