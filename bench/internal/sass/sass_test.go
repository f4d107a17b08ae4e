package sass

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const listing = `
 Function nest:
  REG:70 STACK:16 SHARED:2048 LOCAL:0 CONSTANT[0]:536
		Function : nest
        /*0000*/                   LDG.E.64 R2, desc[UR4][R2.64+0x10] ;   /* 0x0000000402027981 */
                                                                          /* 0x000ea2000c1e1b00 */
        /*0010*/                   FFMA R0, R1, R2, R0 ;                  /* 0x0000000201007223 */
        /*0020*/                   FFMA R0, R1, R2, R0 ;
        /*0030*/                   FFMA R0, R1, R2, R0 ;
        /*0040*/              @!P0 BRA 0x20 ;
        /*0050*/                   FFMA R0, R1, R2, R0 ;
        /*0060*/               @P1 BRA 0x50 ;
        /*0070*/               @P2 BRA 0x0 ;
        /*0080*/                   EXIT ;
        /*0090*/                   BRA 0x90;
        /*00a0*/                   NOP;
`

func TestCounts(t *testing.T) {
	k := parse(listing)["nest"]
	require.Equal(t, []int{70, 16, 2048, 10, 5}, []int{k.Registers, k.Local, k.Shared, k.Instructions(), k.Count("FFMA", "LDG")})

	loop := k.InnerLoop("FFMA")
	require.Equal(t, []int{2, 3}, []int{loop.Count("FFMA"), loop.Instructions()})
	require.Zero(t, k.InnerLoop("DFMA").Instructions())
}

func TestResidentWarps(t *testing.T) {
	require.Equal(t, 4.0, (&Kernel{Registers: 32}).ResidentWarps(66, 256, 132), "few blocks")
	require.Equal(t, 64.0, (&Kernel{Registers: 32}).ResidentWarps(9999, 256, 132))
	require.Equal(t, 32.0, (&Kernel{Registers: 32}).ResidentWarps(9999, 32, 132), "small blocks")
	require.Equal(t, 24.0, (&Kernel{Registers: 70}).ResidentWarps(9999, 256, 132), "many registers")
	require.Equal(t, 32.0, (&Kernel{Registers: 32, Shared: 48 << 10}).ResidentWarps(9999, 256, 132), "much shared memory")
}
