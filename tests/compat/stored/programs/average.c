/* The rounded average of two images, written with HVX intrinsics. average.py is its SPEC. */
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>

#include "refhalide_hvx.h"

int refhalide_kernel(void) {
    refhalide_image a = refhalide_input("a"), b = refhalide_input("b"), out = refhalide_output(0);
    for (int y = 0; y < out.height; y++) {
        const HVX_Vector *left = (const HVX_Vector *)((uint8_t *)a.data + y * a.stride);
        const HVX_Vector *right = (const HVX_Vector *)((uint8_t *)b.data + y * b.stride);
        HVX_Vector *row = (HVX_Vector *)((uint8_t *)out.data + y * out.stride);
        for (int x = 0; x < out.width; x += 128) {
            HVX_Vector mean = Q6_Vub_vavg_VubVub_rnd(*left++, *right++);
            if (out.width - x >= 128) *row++ = mean;
            else Q6_vmem_QRIV(Q6_Q_vsetq_R(out.width - x), row, mean);
        }
    }
    return 0;
}
