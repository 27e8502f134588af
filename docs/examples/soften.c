/* A 3x3 mean of an nv12 frame, tile by tile as a GPU would do it. Usage: soften IN OUT WIDTH HEIGHT */
#include <stdio.h>
#include <stdlib.h>

#ifndef HALO
#define HALO 1
#endif
#define TILE 16

static int width, height;
static unsigned char *in, *out;
static float tile[3][TILE + 2 * HALO][TILE + 2 * HALO];

static int clamp(int v, int count) { return v < 0 ? 0 : v < count ? v : count - 1; }

static int offset(int x, int y, int c) { return c ? (height + y / 2) * width + x / 2 * 2 + c - 1 : y * width + x; }

static float mean(int x, int y, int c) {
    float sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            sum += tile[c][clamp(y + j + HALO, TILE + 2 * HALO)][clamp(x + i + HALO, TILE + 2 * HALO)];
    return sum / 9;
}

static void block(int left, int top) {
    for (int c = 0; c < 3; c++)
        for (int y = -HALO; y < TILE + HALO; y++)
            for (int x = -HALO; x < TILE + HALO; x++)
                tile[c][y + HALO][x + HALO] = in[offset(clamp(left + x, width), clamp(top + y, height), c)];
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < TILE && top + y < height; y += c ? 2 : 1)
            for (int x = 0; x < TILE && left + x < width; x += c ? 2 : 1) {
                float v = mean(x, y, c);
                if (c) v = (v + mean(x + 1, y, c) + mean(x, y + 1, c) + mean(x + 1, y + 1, c)) / 4;
                out[offset(left + x, top + y, c)] = (unsigned char)(v + 0.5f);
            }
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    width = atoi(argv[3]), height = atoi(argv[4]);
    size_t bytes = (size_t)width * height * 3 / 2;
    in = (unsigned char *)malloc(bytes), out = (unsigned char *)malloc(bytes);
    FILE *source = fopen(argv[1], "rb"), *result = fopen(argv[2], "wb");
    if (!in || !out || !source || !result || fread(in, 1, bytes, source) != bytes) return 1;
    for (int top = 0; top < height; top += TILE)
        for (int left = 0; left < width; left += TILE) block(left, top);
    return fwrite(out, 1, bytes, result) != bytes || fclose(result);
}
