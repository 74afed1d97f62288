#include <stdint.h>

#define RING_SIZE 64

/* 串口接收用的环形缓冲区。 */
typedef struct {
    uint8_t bytes[RING_SIZE];
    unsigned head, tail;
} ring_t;

/* 写满之后覆盖最旧的字节。 */
void ring_push(ring_t *ring, uint8_t byte) {
    ring->bytes[ring->head++ % RING_SIZE] = byte;
    if (ring->head - ring->tail > RING_SIZE) ring->tail++;
}
